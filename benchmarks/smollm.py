"""The LLM that the hosts are tested and measured on, in each host's format."""

import json
from pathlib import Path

import gguf
import transformers

from benchmarks.cache import cached_folder

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


def load(dtype: str = "float32") -> transformers.PreTrainedModel:
    return transformers.AutoModelForCausalLM.from_pretrained(NAME, dtype=dtype)


def load_tokenizer() -> transformers.PreTrainedTokenizerBase:
    return transformers.AutoTokenizer.from_pretrained(NAME, padding_side="left")


def gguf_path(precision: str) -> Path:
    """In `precision`, such as "F32" or "Q8_0"."""
    kind = gguf.GGMLQuantizationType[precision]
    return cached_folder("smollm", [NAME, precision], lambda to: _write(to / "llm", kind)) / "llm"


def _write(path: Path, kind: gguf.GGMLQuantizationType) -> None:
    llm, writer = load(), gguf.GGUFWriter(path, "llama")
    config = llm.config
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    _add_tokenizer(writer)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, parameter in llm.named_parameters():
        weights = parameter.detach().numpy()
        if (
            "q_proj" in name or "k_proj" in name
        ):  # llama.cpp rotates neighbours, not a head's halves
            halves = weights.reshape(-1, 2, config.head_dim // 2, config.hidden_size)
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        its_kind = kind if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        its_name = names.get_name(name, try_suffixes=[".weight"])
        writer.add_tensor(its_name, gguf.quantize(weights, its_kind), raw_dtype=its_kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tokenizer(writer: gguf.GGUFWriter) -> None:
    tokenizer = load_tokenizer()
    ids, special = range(len(tokenizer)), tokenizer.added_tokens_decoder
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(list(ids)))
    writer.add_token_types(
        [gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in ids]
    )
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer.chat_template)
