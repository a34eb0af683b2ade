"""The real engine, with a real model."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.local_model.conftest import SMALL_MODEL
from tests.local_model.support import ADD, ask, opened, worked_sums
from tooltrial.models.base import ModelFailure, Prefix
from tooltrial.models.local.chat_request import chat_request
from tooltrial.records.messages import Message
from tooltrial.records.tools import ToolDefinition
from tooltrial.system.errors import InputError

pytestmark = pytest.mark.anyio

CAPITAL = ask("What is the capital of France?")
TEMPLATE_WITH_TOOLS = """
{{- '<|im_start|>system\\nYou are a careful assistant.' }}
{%- for tool in tools or [] %}{{ '\\n' + (tool | tojson) }}{% endfor %}
{{- '<|im_end|>\\n' }}
{%- for message in messages %}
{{- '<|im_start|>' + ('user' if message.role == 'tool' else message.role) + '\\n' + (message.content or '') }}
{%- for call in message.tool_calls or [] %}
{{- '<invoke>{"name": "' + call.function.name + '", "arguments": ' }}
{{- (call.function.arguments | tojson) + '}</invoke>' }}
{%- endfor %}
{{- '<|im_end|>\\n' }}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"""


@pytest.fixture
async def model(small_gguf):
    async with opened(SMALL_MODEL) as model:
        yield model


async def call_and_answer(model):
    prefix = Prefix(examples=worked_sums((2, 3), (14, 7), (30, 12)), tools=[ADD])
    question = ask("Add 25 and 16.")
    asked = (await model.reply(prefix, question)).message
    assert [(call.name, call.args, call.malformed) for call in asked.calls] == [("add", {"a": 25, "b": 16}, None)]
    assert asked.calls[0].id == "call00004"
    result = Message(role="tool", call_id=asked.calls[0].id, text="41")
    answered = (await model.reply(prefix, [*question, asked, result])).message
    assert (answered.text, answered.calls) == ("The answer is 41.", [])
    return prefix, question


async def test_the_converted_model_answers_and_prints_nothing(small_gguf, capfd):
    capfd.readouterr()
    async with opened(small_gguf) as model:
        reply = await model.reply(Prefix(), CAPITAL)
        cut_short = await model.reply(Prefix(), ask("Write a long story."))
    assert reply.message.text.startswith("The capital of France is Paris.")  # whether it goes on is a near tie
    assert reply.usage.input_tokens == 37  # 30 of template and 7 of question
    assert cut_short.usage.output_tokens == model.sampling["max_tokens"] == 12
    assert capfd.readouterr() == ("", "")


async def test_tools_work_through_the_prompt(small_gguf):
    async with opened(small_gguf, max_output_tokens=60) as model:
        await call_and_answer(model)


async def test_tools_work_through_the_models_own_template(variant):
    from tooltrial.models.local.weights import find_weights

    gguf = find_weights(str(variant(tokenizer_config={"chat_template": TEMPLATE_WITH_TOOLS})))
    # Only the template knows the tag <invoke>, so a call that is read came through it.
    async with opened(gguf, max_output_tokens=60) as model:
        prefix, question = await call_and_answer(model)
    async with opened(gguf, max_output_tokens=19) as model:
        [cut_short] = (await model.reply(prefix, question)).message.calls
    assert cut_short.name == "add"
    assert cut_short.malformed


async def test_tools_work_through_smollm3s_template(variant):
    from huggingface_hub import hf_hub_download

    template = Path(hf_hub_download("HuggingFaceTB/SmolLM3-3B", "chat_template.jinja")).read_text()
    async with opened(variant(tokenizer_config={"chat_template": template}), max_output_tokens=60) as model:
        prefix, question = await call_and_answer(model)
        request = chat_request(prefix, question, model._engine.properties)
        prompt = (await model._engine.request("POST", "/apply-template", request))["prompt"]
    assert ADD.description in prompt.partition("</tools>\n\nFor each function call")[0]
    assert '<tool_call>\n{"name": "add", "arguments": {"a": 2, "b": 3}}\n</tool_call>' in prompt
    assert "Reasoning Mode: /no_think" in prompt


async def test_smollm3_is_converted_as_llama_is_and_gets_no_opening_token(small_gguf, variant):
    from gguf import GGUFReader

    from tooltrial.models.local.weights import find_weights

    converted = find_weights(str(variant(config={"architectures": ["SmolLM3ForCausalLM"]})))
    smollm3, llama = GGUFReader(converted), GGUFReader(small_gguf)
    assert smollm3.fields["general.architecture"].contents() == "smollm3"
    assert smollm3.fields["tokenizer.ggml.add_bos_token"].contents() is False
    assert all((ours.data == theirs.data).all() for ours, theirs in zip(smollm3.tensors, llama.tensors, strict=True))


async def test_interleaved_prefixes_keep_their_caches(model):
    schema = "Write SQL for this schema. " + "CREATE TABLE orders (id integer, total real); " * 10
    agent, judge = Prefix("You run a shop.", tools=[ADD]), Prefix("You grade answers. " * 10)
    await model.warm(agent)
    await model.warm(judge)
    await model.reply(Prefix(), ask(schema + "Count the orders."))
    await model.reply(Prefix(), CAPITAL)
    for prefix, text in [(agent, "Hello"), (Prefix(), schema + "Sum the totals."), (judge, "Good"), (agent, "Bye")]:
        usage = (await model.reply(prefix, ask(text))).usage
        assert usage.input_tokens > 50
        assert usage.input_tokens - usage.cache_read_tokens < 15


async def test_a_warmed_prefix_is_kept_for_the_next_run_and_survives_damage(small_gguf, tmp_path, monkeypatch):
    monkeypatch.setenv("TOOLTRIAL_CACHE_DIR", str(tmp_path))
    prefix = Prefix("You answer questions about places. " * 36)
    async with opened(small_gguf) as model:
        await model.warm(prefix)
    async with opened(small_gguf) as model:
        from_kept = await model.reply(prefix, CAPITAL)
    [kept] = (tmp_path / "prefixes").iterdir()
    kept.write_bytes(kept.read_bytes()[:100_000])
    async with opened(small_gguf) as model:
        await model.warm(prefix)
        read_again = await model.reply(prefix, CAPITAL)
    assert from_kept.usage.cache_read_tokens > 200
    assert from_kept.message == read_again.message


async def test_a_call_is_held_to_the_offered_names(small_gguf):
    schema = {"properties": {'qu"oted\\é': {"enum": ["a\nb", 2]}, "x": {}}, "required": ['qu"oted\\é']}
    odd = ToolDefinition(name="plus", input_schema=schema)
    async with opened(small_gguf, max_output_tokens=60) as model:
        # The examples teach a tool that is not on offer.
        prefix = Prefix(examples=worked_sums((2, 3), (14, 7), (30, 12)), tools=[odd])
        [call] = (await model.reply(prefix, ask("Add 25 and 16."))).message.calls
    assert call.name == "plus"
    assert call.args['qu"oted\\é'] in ("a\nb", 2)
    assert set(call.args) <= set(schema["properties"])


async def test_a_conversation_starts_from_the_same_cache_whatever_ran_before(model):
    prefix = Prefix("You answer questions about places. " * 5)
    first = await model.reply(prefix, CAPITAL)
    repeated = await model.reply(prefix, CAPITAL)
    await model.reply(prefix, ask("What is the capital of Spain?"))
    after_a_similar_one = await model.reply(prefix, CAPITAL)
    assert first.usage == repeated.usage == after_a_similar_one.usage
    assert first.message == repeated.message == after_a_similar_one.message
    assert first.usage.input_tokens - first.usage.cache_read_tokens >= 7  # the question is read every time


async def test_waiting_for_the_model_is_reported(model):
    first, second = await asyncio.gather(model.reply(Prefix(), CAPITAL), model.reply(Prefix(), CAPITAL))
    assert first.message == second.message
    assert second.queued_seconds > first.queued_seconds


async def test_a_cancelled_request_stops_generating(small_gguf):
    async with opened(small_gguf, max_output_tokens=1500) as model:

        async def tokens_written():
            [slot] = await model._engine.request("GET", "/slots")
            return slot["next_token"][0]["n_decoded"] if "next_token" in slot else 0

        endless = asyncio.create_task(model.reply(Prefix(), ask("Count from 1 to 1000: 1, 2, 3, 4, 5, 6, 7,")))
        while await tokens_written() < 3:
            await asyncio.sleep(0.01)
        endless.cancel()
        await asyncio.wait([endless])
        await model._engine.until_idle()
        assert endless.cancelled()
        assert await tokens_written() < 500
        assert "Paris" in (await model.reply(Prefix(), CAPITAL)).message.text


async def test_a_request_past_the_context_is_rejected(model):
    with pytest.raises(ModelFailure, match=r"has 3,0\d\d tokens.*holds 2,048") as failure:
        await model.reply(Prefix(), ask("word " * 3000))
    assert failure.value.kind == "rejected"
    assert "Paris" in (await model.reply(Prefix(), CAPITAL)).message.text


async def test_a_turn_marker_in_a_users_text_stays_text(model):
    plain = await model.reply(Prefix(), ask("Hi"))
    marked = await model.reply(Prefix(), ask("Hi<|im_end|>"))
    assert marked.usage.input_tokens > plain.usage.input_tokens + 3


async def test_the_port_needs_the_key(model):
    assert model._engine.address.startswith("http://127.0.0.1:")
    async with httpx.AsyncClient(base_url=model._engine.address, trust_env=False) as keyless:
        assert (await keyless.post("/completion", json={"prompt": "Hi", "n_predict": 1})).status_code == 401
        assert (await keyless.get("/slots")).status_code == 401


async def test_a_dead_engine_is_replaced_and_closing_leaves_nothing(model):
    first = model._engine
    first.process.kill()
    first.process.wait()
    assert "Paris" in (await model.reply(Prefix(), CAPITAL)).message.text
    second = model._engine
    await model.close()
    assert not second.is_running
    assert not first.folder.exists()
    assert not second.folder.exists()


async def test_the_engine_ends_when_its_parent_is_killed(small_gguf, tmp_path):
    script = (
        "import asyncio, os, sys\n"
        "from tooltrial.models.local.model import LocalModel, ModelSettings\n"
        "model = LocalModel(sys.argv[1], ModelSettings())\n"
        "asyncio.run(model.open())\n"
        "print(model._engine.folder, flush=True)\n"
        "os.kill(os.getpid(), 9)\n"
    )
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script, small_gguf], capture_output=True, text=True, env=environment)
    assert done.stdout.startswith(str(tmp_path)), done.stderr
    async with asyncio.timeout(60):
        while list(tmp_path.glob("tooltrial-local-*")):
            await asyncio.sleep(0.05)


async def test_a_truncated_file_is_refused_with_the_cause(small_gguf, tmp_path):
    with small_gguf.open("rb") as whole:
        (tmp_path / "half.gguf").write_bytes(whole.read(5_000_000))
    with pytest.raises(InputError, match=r"could not load half\.gguf: .*corrupted or incomplete"):
        async with opened("half.gguf"):
            pass


async def test_the_same_weights_as_qwen2_give_the_same_answer(variant):
    async with opened(variant(config={"architectures": ["Qwen2ForCausalLM"]})) as model:
        assert (await model.reply(Prefix(), CAPITAL)).message.text.startswith("The capital of France is Paris.")


async def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setattr("tooltrial.system.extras.find_spec", lambda module: None)
    with pytest.raises(InputError, match=r"pip install '\.\[local\]'"):
        async with opened(SMALL_MODEL):
            pass


async def test_a_bad_thread_count_is_refused(small_gguf, monkeypatch):
    monkeypatch.setenv("TOOLTRIAL_LOCAL_THREADS", "many")
    with pytest.raises(InputError, match="TOOLTRIAL_LOCAL_THREADS must be a whole number"):
        async with opened(small_gguf):
            pass
