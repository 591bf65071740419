"""The Lua behind `lanes`. Every script is safe to send twice: the client retries when a connection drops.

A lane is a hash: its `ticket`, its holder's `epoch` and count of `writes`, and when it was last `alive`.
A script that returns false has refused. All times are Redis's, so replicas' clocks do not matter here.
"""

PRELUDE = """
local lane, due, thread, keep, quiet = KEYS[1], KEYS[2], ARGV[1], ARGV[2], ARGV[3]
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local function mark(due, when)
  redis.call('ZADD', due, when, thread)
  redis.call('EXPIRE', due, keep)
end
local function alive(lane, due)
  redis.call('HSET', lane, 'alive', now)
  redis.call('EXPIRE', lane, keep)
  mark(due, now + quiet)
end
local function silence() return now - (redis.call('HGET', lane, 'alive') or 0) end
local function wake(lane, due, ticket)
  if redis.call('HSETNX', lane, 'ticket', ticket) == 1 then alive(lane, due) end
  return redis.call('HGET', lane, 'ticket') == ticket and 1 or 0
end
local function held() return redis.call('HGET', lane, 'epoch') == ARGV[4] end
-- Held, and Redis has every write that the holder made: a restart may have lost the last few.
local function intact() return held() and redis.call('HGET', lane, 'writes') == ARGV[5] end
"""
SCRIPTS = {
    "accept": """
local seen, inbox, ticket = KEYS[3], KEYS[4], ARGV[4]
if redis.call('SET', seen, ticket, 'NX', 'EX', ARGV[6]) then
  redis.call('RPUSH', inbox, ARGV[5])
  redis.call('EXPIRE', inbox, keep)
  return {1, wake(lane, due, ticket)}
end
local ours = redis.call('GET', seen) == ticket and 1 or 0
return {ours, ours}
""",
    "offer": """
local when = redis.call('ZSCORE', due, thread)
if not when or tonumber(when) > now then return false end
if silence() > tonumber(ARGV[5]) then redis.call('HDEL', lane, 'ticket') end
wake(lane, due, ARGV[4])
mark(due, now + quiet)
return redis.call('HGET', lane, 'ticket')
""",
    "claim": """
if redis.call('HGET', lane, 'ticket') ~= ARGV[5] then return false end
if redis.call('HEXISTS', lane, 'epoch') == 1 and not held() then
  if silence() < tonumber(ARGV[6]) then return false end
  redis.call('HINCRBY', lane, 'resumes', 1)
end
redis.call('HSET', lane, 'epoch', ARGV[4], 'writes', 0)
alive(lane, due)
return tonumber(redis.call('HGET', lane, 'resumes') or 0)
""",
    "beat": """
if not held() then return false end
alive(lane, due)
return 1
""",
    "commit": """
if intact() then
  local i = 7
  while i <= #ARGV do
    local n = tonumber(ARGV[i])
    redis.call(unpack(ARGV, i + 1, i + n))
    i = i + n + 1
  end
  redis.call('HINCRBY', lane, 'writes', 1)
elseif not held() or tonumber(redis.call('HGET', lane, 'writes')) ~= ARGV[5] + 1 then
  return false
end
alive(lane, due)
return ARGV[6] ~= '' and wake(KEYS[3], KEYS[4], ARGV[6]) or 0
""",
    "line_up": """
if not held() then return false end
redis.call('ZREMRANGEBYSCORE', KEYS[3], '-inf', now - keep)
redis.call('ZADD', KEYS[3], 'NX', now, ARGV[5])
redis.call('EXPIRE', KEYS[3], keep)
return redis.call('ZRANK', KEYS[3], ARGV[5])
""",
    "release": """
if not intact() then return false end
if KEYS[3] and redis.call('LLEN', KEYS[3]) > 0 then return 0 end
redis.call('DEL', lane)
if ARGV[6] == '' then redis.call('ZREM', due, thread) else mark(due, ARGV[6]) end
return 1
""",
    "hand_over": """
if not held() then return false end
redis.call('DEL', lane)
return wake(lane, due, ARGV[5])
""",
}
