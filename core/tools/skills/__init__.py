"""Agent Skills: folders of instructions and scripts that a role loads when its task calls for one."""
