"""The reply model's one tool. Whose memory it touches, and from which message, is set here."""

from collections.abc import Sequence

from bot.conversation.context import Context
from bot.learning import proposals
from bot.learning.learner import Learner
from bot.llm.chat import ChatMessage, ToolCall
from memory.records import Fact, Person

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


async def run(
    learner: Learner, person: Person, calls: Sequence[ToolCall], used: Context
) -> list[ChatMessage]:
    """Run the calls, and return the messages that tell the model what came of them."""
    shown = [memory for memory in used.memories if isinstance(memory, Fact) and not memory.replaced_at]
    made, results = [], []
    for number, call in enumerate(calls[:MOST_CALLS]):
        proposal = proposals.from_json(call.arguments) if call.name == "save_fact" else None
        verified = await learner.verify(proposal, [used.message], shown) if proposal else None
        saved = verified and await learner.keep(person, used.message, [verified[1]])
        call_id = call.id or f"call_{number}"
        function = {"name": call.name, "arguments": call.arguments if proposal else "{}"}
        made.append({"id": call_id, "type": "function", "function": function, **call.extra})
        results.append({"role": "tool", "tool_call_id": call_id, "content": SAVED if saved else NOT_SAVED})
    return [{"role": "assistant", "content": None, "tool_calls": made}, *results]
