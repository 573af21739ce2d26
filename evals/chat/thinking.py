"""Separates a model's thinking from its answer, where the server has left both in one text."""

import re

_WORDS = "thinking|think|thoughts|thought|reasoning|reason|reflection|analysis|scratchpad|monologue"
# Such as <thinking>, </seed:think>, <thought_process>, <|begin_of_thought|>, <|END_THINKING|> and ◁think▷.
_MARK = re.compile(
    r"[<◁]\|?(?P<end>/|end_)?(?:[a-z]{1,12}[:_]){0,2}"
    rf"(?P<word>{_WORDS})(?:(?P<late_end>_end)|_[a-z]{{1,12}})?\|?[>▷]",
    re.IGNORECASE,
)
_SQUARE_MARK = re.compile(rf"\[(/?)({_WORDS})\]", re.IGNORECASE)
# Those of Magistral, gpt-oss, Gemma, MedGemma, Apertus and Apriel follow no such rule.
_OTHER_OPENING = re.compile(r"\[THINK\]|<\|channel\|>analysis|<\|channel>thought|<unused94>|<\|inner_prefix\|>")
_OTHER_CLOSING = re.compile(
    r"<\|channel\|>final(?: ?<\|constrain\|>json)?|assistantfinal"
    r"|<channel\|>|<unused95>|<\|inner_suffix\|>|\[BEGIN FINAL RESPONSE\]"
)
_CONTROL_TOKEN = re.compile(
    r"<[|\uff5c][\w\u2581]{1,40}[|\uff5c]>|</s>|<eos>|<end_of_turn>|<turn\|>|\[END FINAL RESPONSE\]"
)


def split_thinking(text: str) -> tuple[str, str]:
    """Return the thinking, and the rest of the text without control tokens.

    A lone closing tag ends thinking that the chat template opened. Thinking that is never closed runs to the end.
    """
    if any(slash for slash, _ in _SQUARE_MARK.findall(text)):  # with no closing mark, "[Reasoning]" is a heading
        text = _SQUARE_MARK.sub(r"<\1\2>", text)
    text = _MARK.sub(_as_tag, _OTHER_CLOSING.sub("</think>", _OTHER_OPENING.sub("<think>", text)))
    tags = [(f"<{word}>", f"</{word}>") for word in _WORDS.split("|")]
    thoughts = []
    for opening, closing in tags:
        before, closed, text = text.rpartition(closing)
        # Models that are trained to think answer afterwards. Other tags may also stand after or inside the answer.
        if closed and opening != "<think>" and before.count(opening) > before.count(closing):
            said, _, before = before.partition(opening)
            text = said + text
        thoughts.append(before.replace(opening, "").replace(closing, ""))
    for opening, _ in tags:
        text = text.partition(opening)[0]
    return _CONTROL_TOKEN.sub("", "".join(thoughts)).strip(), _CONTROL_TOKEN.sub("", text)


def _as_tag(mark: re.Match[str]) -> str:
    slash = "/" if mark["end"] or mark["late_end"] else ""
    return f"<{slash}{mark['word'].casefold()}>"
