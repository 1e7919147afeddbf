"""Imports distilgpt2 from PyTorch, compiles it once and generates text with it.

    pip install ".[models]"
    python examples/gpt2.py

The weights, 350 MB, are those of `distilbert/distilgpt2` on Hugging Face. The length of the text
is symbolic, so one compilation serves every step. The tokens are checked against PyTorch's.
"""

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import tenloom
from tenloom import relay

NAME = "distilbert/distilgpt2"
PROMPT = "The best way to learn how a compiler works is"
NEW_TOKENS = 20


class NextToken(torch.nn.Module):
    """The logits of the token that follows a text."""

    def __init__(self, language_model):
        super().__init__()
        self.language_model = language_model

    def forward(self, tokens):
        return self.language_model(tokens, use_cache=False, logits_to_keep=1).logits[:, -1]


def generate(model, tokens, count):
    """Append the likeliest token, `count` times."""
    for _ in range(count):
        tokens = np.append(tokens, model(tokens).argmax(axis=1, keepdims=True), axis=1)
    return tokens


def main():
    tokenizer = AutoTokenizer.from_pretrained(NAME)
    language_model = AutoModelForCausalLM.from_pretrained(NAME)
    prompt = tokenizer(PROMPT, return_tensors="pt")

    length = torch.export.Dim("length", max=language_model.config.n_positions)
    mod, _ = relay.frontend.from_pytorch(
        NextToken(language_model).eval(), prompt.input_ids, dynamic_shapes={"tokens": {1: length}}
    )
    tokens = generate(tenloom.compile(mod), prompt.input_ids.numpy(), NEW_TOKENS)
    print(tokenizer.decode(tokens[0]))

    expected = language_model.generate(
        **prompt, max_new_tokens=NEW_TOKENS, do_sample=False, pad_token_id=tokenizer.eos_token_id
    )
    np.testing.assert_array_equal(tokens, expected)
    print(f"All {NEW_TOKENS} tokens are the same as PyTorch's.")


if __name__ == "__main__":
    main()
