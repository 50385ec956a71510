"""The reply model's one tool. Whose memory it touches, and from which message, is set here."""

from collections.abc import Sequence

from bot.conversation.prompt import Context
from bot.learning import keeping, proposals
from bot.llm.chat import ChatMessage, ToolCall
from bot.services import Services
from memory.records import Fact

MOST_CALLS = 8
SAVE_FACT = {
    "type": "function",
    "function": {
        "name": "save_fact",
        "description": "Save or update a lasting fact about the person you are answering, when their last "
        "message asks you to remember it or corrects what you know.",
        "parameters": {
            "type": "object",
            "properties": {
                n: proposals.FACT_SCHEMA["properties"][n] for n in ("quote", "text", "kind", "replaces")
            },
            "required": ["quote", "text"],
        },
    },
}
SAVED = "Saved."
NOT_SAVED = "Not saved. Tell them that /remember can save it."


async def run(services: Services, calls: Sequence[ToolCall], used: Context) -> list[ChatMessage]:
    """The messages that tell the model what came of its calls."""
    shown = [memory for memory in used.memories if isinstance(memory, Fact) and not memory.replaced_at]
    made, results = [], []
    for number, call in enumerate(calls[:MOST_CALLS]):
        proposal = proposals.from_json(call.arguments) if call.name == "save_fact" else None
        believed = await proposals.believed(services, proposal, [used.message], shown) if proposal else None
        saved = believed and await keeping.learn(services, used.message, [believed[1]])
        call_id = call.id or f"call_{number}"
        function = {"name": call.name, "arguments": call.arguments if proposal else "{}"}
        made.append({"id": call_id, "type": "function", "function": function, **call.extra})
        results.append({"role": "tool", "tool_call_id": call_id, "content": SAVED if saved else NOT_SAVED})
    return [{"role": "assistant", "content": None, "tool_calls": made}, *results]
