"""Read a logged call to an LLM as a chat: what was asked, and then the first answer."""

import contextlib
from typing import Any

import jiter

_ANSWERS = ("response", "completion")
_SIGNS = frozenset(("request", "body", "choices", *_ANSWERS))


def logged_messages(record: dict[str, Any]) -> list[Any] | None:
    """None if it is no such record. A call that failed has no answer."""
    if _SIGNS.isdisjoint(record):
        return None
    request = _opened(record.get("request") or record)
    response = next((record[key] for key in _ANSWERS if record.get(key) is not None), None)
    choice = _first_choice(_opened(response or record))
    is_call = choice or request is not record or not record.keys().isdisjoint(_ANSWERS)
    if is_call and isinstance(request.get("messages"), list):
        asked = request["messages"]
    elif is_call and request.get("prompt") is not None and not record.get("text"):
        asked = _said("user", request["prompt"])
    elif choice or record.keys() >= {"custom_id", "response"}:
        asked = []  # a batch's results come without their requests
    else:
        return None
    answered = _said("assistant", _content(choice or response))
    if answered == asked[-1:]:  # some logs add the answer to the messages too
        answered = []
    return _said("system", request.get("system")) + asked + answered


def _opened(part: Any) -> dict[str, Any]:
    """A request or a response, which may be JSON in a string, and may lie in a `body`."""
    if isinstance(part, str) and part.startswith("{"):
        with contextlib.suppress(ValueError):
            part = jiter.from_json(part.encode())
    return (_opened(part.get("body")) or part) if isinstance(part, dict) else {}


def _first_choice(response: dict[str, Any]) -> dict[str, Any] | None:
    """A quiz has `choices` too, but with other keys."""
    choices = response.get("choices", [])
    is_answer = _are_objects(choices) and choices[0].keys() & {"message", "finish_reason"}
    return choices[0] if is_answer else None


def _content(answer: Any) -> Any:
    """Of a choice, a message or bare text."""
    if not isinstance(answer, dict):
        return answer
    if isinstance(answer.get("message"), dict):
        answer = answer["message"]
    return answer.get("content") or answer.get("text")


def _said(role: str, content: Any) -> list[Any]:
    """`content` may be a list of messages already."""
    if _are_objects(content) and "role" in content[0]:
        return content
    return [{"role": role, "content": content}] if content else []


def _are_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)
