"""Short chat templates that lay a conversation out as the published ones do."""

_SPLIT_OFF_SYSTEM = (
    "{% set has_system = messages[0].role == 'system' %}"
    "{% set turns = messages[1:] if has_system else messages %}"
)
_ALTERNATE = (
    "{% if (turn.role == 'user') != (loop.index0 % 2 == 0) %}"
    "{{ raise_exception('The user and the assistant must take turns') }}{% endif %}"
)


def _content(turn: str, image: str = "", text_filter: str = "", video: str = "") -> str:
    """Prints a string or a list of parts."""
    return (
        "{% if TURN.content is string %}{{ TURN.content FILTER}}{% else %}{% for part in TURN.content %}"
        "{{ VIDEO'IMAGE' if part.type == 'image' else part.text FILTER}}{% endfor %}{% endif %}".replace(
            "TURN", turn
        )
        .replace("VIDEO", f"'{video}' if part.type == 'video' else " if video else "")
        .replace("IMAGE", image)
        .replace("FILTER", text_filter)
    )


GEMMA = (
    "{{ bos_token }}"
    + _SPLIT_OFF_SYSTEM
    + "{% for turn in turns %}"
    + _ALTERNATE
    + "<start_of_turn>{{ 'model' if turn.role == 'assistant' else turn.role }}\n"
    "{% if loop.first and has_system %}{% set system = messages[0].content %}"
    "{{ system if system is string else system[0].text }}\n\n{% endif %}"
    + _content("turn", "<start_of_image>", "| trim ")
    + "<end_of_turn>\n{% endfor %}{% if add_generation_prompt %}<start_of_turn>model\n{% endif %}"
)

_MISTRAL_CONTENT = _content("turn", "[IMG]")
PIXTRAL = (
    "{{ bos_token }}"
    + _SPLIT_OFF_SYSTEM
    + "{% for turn in turns %}"
    + _ALTERNATE
    + "{% if turn.role == 'user' %}[INST]{% if loop.last and has_system %}"
    + _content("messages[0]")
    + "{{ '\\n\\n' }}{% endif %}{% endif %}"
    + _MISTRAL_CONTENT
    + "{{ '[/INST]' if turn.role == 'user' else eos_token }}{% endfor %}"
)


def mistral_v7(default_system: str | None) -> str:
    opening = "{% if messages[0].role != 'system' %}[SYSTEM_PROMPT]TEXT[/SYSTEM_PROMPT]{% endif %}"
    return (
        "{{ bos_token }}"
        + (opening.replace("TEXT", default_system) if default_system else "")
        + "{% for turn in messages %}{% if turn.role not in ['system', 'user', 'assistant'] %}"
        "{{ raise_exception('There is no role ' + turn.role) }}{% endif %}"
        "{{ {'system': '[SYSTEM_PROMPT]', 'user': '[INST]', 'assistant': ''}[turn.role] }}"
        + _MISTRAL_CONTENT
        + "{{ {'system': '[/SYSTEM_PROMPT]', 'user': '[/INST]', 'assistant': eos_token}[turn.role] }}"
        "{% endfor %}"
    )


_QWEN_IMAGE = "<|vision_start|><|image_pad|><|vision_end|>"
_QWEN_CONTENT = _content("turn", _QWEN_IMAGE, video="<|vision_start|><|video_pad|><|vision_end|>")
_QWEN_SYSTEM = (
    "{% if messages[0].role != 'system' %}<|im_start|>system\nYou are a helpful assistant.<|im_end|>\n"
    "{% endif %}"
)
_QWEN_ANSWER = "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
# It fails on a list of parts.
QWEN2 = (
    _QWEN_SYSTEM + "{% for turn in messages %}{{ '<|im_start|>' + turn.role + '\\n' + turn.content }}"
    "<|im_end|>\n{% endfor %}" + _QWEN_ANSWER
)
QWEN25_VL = (
    _QWEN_SYSTEM
    + "{% for turn in messages %}<|im_start|>{{ turn.role }}\n"
    + _QWEN_CONTENT
    + "<|im_end|>\n{% endfor %}"
    + _QWEN_ANSWER
)
QWEN3 = (
    _SPLIT_OFF_SYSTEM
    + "{% if has_system or tools %}<|im_start|>system\n{% if has_system %}"
    + _content("messages[0]")
    + "{{ '\\n\\n' if tools else '' }}{% endif %}{% if tools %}<tools>\n"
    "{% for tool in tools %}{{ tool | tojson }}\n{% endfor %}</tools>{% endif %}<|im_end|>\n{% endif %}"
    "{% for turn in turns %}"
    "<|im_start|>{{ 'user\\n<tool_response>' if turn.role == 'tool' else turn.role }}\n"
    + _QWEN_CONTENT
    + "{% for call in turn.tool_calls or [] %}{{ '\\n' if turn.content or not loop.first else '' }}"
    '<tool_call>\n{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}\n'
    "</tool_call>{% endfor %}{{ '\\n</tool_response>' if turn.role == 'tool' else '' }}<|im_end|>\n"
    "{% endfor %}" + _QWEN_ANSWER
)

# Earlier answers lose their reasoning, so each prompt departs from the last just before `<think>`.
QWEN35 = (
    "{% for turn in messages %}<|im_start|>{{ turn.role }}\n"
    + _QWEN_CONTENT
    + "<|im_end|>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n<think>\n"
    "{{ '' if enable_thinking else '\\n</think>\\n\\n' }}{% endif %}"
)


def gemma4(closes_reasoning: bool) -> str:
    """The larger models' prompts end with an empty reasoning block unless they are to think."""
    empty_block = "{{ '' if enable_thinking else '<|channel>thought\\n<channel|>' }}"
    return (
        "{{ bos_token }}" + _SPLIT_OFF_SYSTEM + "{% if has_system or enable_thinking %}<|turn>system\n"
        "{{ '<|think|>\\n' if enable_thinking else '' }}"
        "{% if has_system %}"
        + _content("messages[0]", text_filter="| trim ")
        + "{% endif %}<turn|>\n{% endif %}"
        "{% for turn in turns %}<|turn>{{ 'model' if turn.role == 'assistant' else turn.role }}\n"
        + _content("turn", "<|image|>", "| trim ", "<|video|>")
        + "<turn|>\n{% endfor %}{% if add_generation_prompt %}<|turn>model\n"
        + (empty_block if closes_reasoning else "")
        + "{% endif %}"
    )


LIGHTON_OCR = (
    "{% if messages[0].role != 'system' %}<|im_start|>system<|im_end|>\n{% endif %}"
    "{% for turn in messages %}<|im_start|>{{ turn.role }}\n"
    + _content("turn", "<|image_pad|>")
    + "<|im_end|>\n{% endfor %}"
    + _QWEN_ANSWER
)
GLM_OCR = (
    "[gMASK]<sop>{% for turn in messages if turn.role != 'tool' %}<|{{ turn.role }}|>\n"
    + _content("turn", "<|begin_of_image|><|image|><|end_of_image|>")
    + "{% endfor %}{% if add_generation_prompt %}<|assistant|>\n{% endif %}"
)
# It shows nothing of a string, and puts a user's images first.
PADDLEOCR_VL = (
    "{{ cls_token | default('<|begin_of_sentence|>') }}{% for turn in messages if turn.role != 'tool' %}"
    "{{ {'system': '', 'user': 'User: ', 'assistant': 'Assistant:\\n'}[turn.role] }}"
    "{% for part in turn.content if part.type == 'image' and turn.role == 'user' %}"
    "<|IMAGE_START|><|IMAGE_PLACEHOLDER|><|IMAGE_END|>{% endfor %}"
    "{% for part in turn.content if part.type == 'text' %}"
    "{{ part.text }}{{ '\\n' if turn.role == 'system' }}{% endfor %}"
    "{{ {'system': '', 'user': '\\n', 'assistant': eos_token}[turn.role] }}"
    "{% endfor %}{% if add_generation_prompt %}Assistant:\n{% endif %}"
)

LLAMA3 = (
    "{{ bos_token }}{% for turn in messages %}<|start_header_id|>{{ turn.role }}<|end_header_id|>\n\n"
    "{{ turn.content | trim }}<|eot_id|>{% endfor %}"
    "{% if add_generation_prompt %}<|start_header_id|>assistant<|end_header_id|>\n\n{% endif %}"
)


def hermes(thinks: bool = False, opens_reasoning: bool = False) -> str:
    """Qwen3's way with calls, and with reasoning if it `thinks`, for a scripted model."""
    source = QWEN3.replace(_QWEN_IMAGE, "<image>")
    if not thinks:
        return source
    role = "else turn.role }}\n"
    earlier = "{% if turn.reasoning_content %}<think>\n{{ turn.reasoning_content }}\n</think>\n\n{% endif %}"
    return (
        source.replace(role, role + earlier)
        + "{% if add_generation_prompt %}{% if enable_thinking is false %}<think>\n\n</think>\n\n{% else %}"
        + ("<think>\n" if opens_reasoning else "")
        + "{% endif %}{% endif %}"
    )
