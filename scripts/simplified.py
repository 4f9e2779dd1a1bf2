"""Write the table by which traditional characters are folded, so that tagging needs no OpenCC.

python -m scripts.simplified
"""

import opencc

from wc_lstm_hf.models.folding import SIMPLIFIED_FILE

CREDIT = "Traditional characters above their simplified forms. From OpenCC (Apache-2.0), by scripts/simplified.py."

if __name__ == "__main__":
    simplify = opencc.OpenCC("t2s").convert
    characters = [chr(code) for code in range(0x3400, 0xA000)]
    simplified = simplify(simplify("\n".join(characters))).split("\n")  # twice, as a few results are traditional too
    pairs = {source: target for source, target in zip(characters, simplified, strict=True) if source != target}
    SIMPLIFIED_FILE.write_text(f"{CREDIT}\n{''.join(pairs)}\n{''.join(pairs.values())}\n", encoding="utf-8")
