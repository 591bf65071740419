"""`[models.TIER]` in the settings file, beside the variables."""

import pytest

from bot.settings.loading import SetupError, load_settings, secrets_in
from core.models.config import ModelOptions
from core.models.turns import Tier

STRONG = """
[models.strong]
name = "anthropic/large"
api_base = "https://proxy.example"
api_key_env = "OTHER"
reasoning_effort = "high"
max_tokens = 32000
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(toml, **variables):
        monkeypatch.chdir(tmp_path)
        (tmp_path / "mastermind.toml").write_text(toml)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return load_settings()

    return load


def test_a_table_names_its_tiers_model_and_says_how_to_call_it(load):
    models = load(STRONG + "options = { top_k = 5, vision = true }").models
    assert models.names[Tier.STRONG] == ("anthropic/large",)
    assert models.options[Tier.STRONG]["anthropic/large"] == ModelOptions(
        api_base="https://proxy.example",
        api_key_env="OTHER",
        reasoning_effort="high",
        max_tokens=32000,
        vision=True,
        options={"top_k": 5},
    )


def test_a_variable_wins_over_the_tables_name(load):
    models = load(STRONG, MASTERMIND_STRONG_MODEL="anthropic/larger").models
    assert models.names[Tier.STRONG] == ("anthropic/larger",)
    assert models.options[Tier.STRONG]["anthropic/larger"].api_key_env == "OTHER"


def test_a_variable_that_names_another_provider_gets_nothing_of_the_table(load):
    models = load(STRONG, MASTERMIND_STRONG_MODEL="openai/other").models
    assert (models.names[Tier.STRONG], models.options[Tier.STRONG]) == (("openai/other",), {})


def test_a_fast_tier_with_no_name_is_the_standard_model_with_its_own_changes(load):
    toml = '[models.standard]\nname = "openai/a"\napi_key_env = "A"\nfallbacks = ["openai/b"]\n'
    models = load(toml + '[models.fast]\nreasoning_effort = "low"').models
    assert models.names[Tier.FAST] == ("openai/a", "openai/b")
    assert models.options[Tier.FAST]["openai/a"] == ModelOptions(api_key_env="A", reasoning_effort="low")


def test_only_a_fallback_of_the_same_provider_shares_the_tiers_address_and_key(load):
    fallbacks = 'fallbacks = ["anthropic/b", "openai/c", { name = "anthropic/d", api_key_env = "D" }]'
    models = load(STRONG + fallbacks).models
    options = models.options[Tier.STRONG]
    assert models.names[Tier.STRONG] == ("anthropic/large", "anthropic/b", "openai/c", "anthropic/d")
    assert (options["anthropic/b"].api_key_env, options["anthropic/b"].max_tokens) == ("OTHER", None)
    assert "openai/c" not in options
    assert options["anthropic/d"] == ModelOptions(api_key_env="D")


def test_a_tiers_keys_are_secrets_whatever_their_variable_is_called(load):
    headers = 'options = { extra_headers = { Authorization = "Bearer pear-orchard-7" } }'
    secrets = set(secrets_in(load(STRONG + headers, OTHER="plum-orchard-42")))
    assert {"plum-orchard-42", "pear-orchard-7"} <= secrets


@pytest.mark.parametrize(
    ("toml", "said"),
    [
        ('[models.strong]\nname = "a/b"\nkey = "x"', "`models.strong.key` in mastermind.toml"),
        ('[models.smart]\nname = "a/b"', "'fast', 'standard' or 'strong'"),
        ('[models.strong]\nname = "a/b"\napi_key_env = "sk-ant-plum"', "name of the variable"),
        ('[models.strong]\nname = "a/b"\nreasoning_effort = "hard"', "'high'"),
        ('[models.strong]\nname = "a/b"\napi_base = "localhost:1"', "http://"),
        ('[models.strong]\nname = "a/b"\noptions = { messages = [] }', "set by the bot"),
        ('[models.strong]\nreasoning_effort = "high"', "needs a name"),
        ('models = "a/b"', "`models` in mastermind.toml"),
    ],
)
def test_a_wrong_table_is_explained_without_its_values(load, toml, said):
    with pytest.raises(SetupError) as caught:
        load(toml)
    assert said in str(caught.value) and "plum" not in str(caught.value)
