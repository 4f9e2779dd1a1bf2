"""Text as a teacher's vocabulary spells it. bert-base-chinese has no capitals and no “ ”, which mark many names."""

from typing import Any

from ...models.folding import Folding, default_folding

PLAINER_MARKS = dict(zip("“”‘’—…", "「」『』-.", strict=True))


def spelling_for(tokenizer: Any) -> Folding:
    """Replaces each character that `tokenizer` lacks, and only those, by a plainer form that it has."""
    plain = default_folding(digits=False)
    forms = dict(zip(plain.sources, plain.targets, strict=True)) | PLAINER_MARKS

    def lacks(characters: list[str]) -> list[bool]:
        return [tokenizer.unk_token_id in ids for ids in tokenizer(characters, add_special_tokens=False).input_ids]

    rows = zip(forms.items(), lacks(list(forms)), lacks(list(forms.values())), strict=True)
    useful = dict(pair for pair, lacks_source, lacks_form in rows if lacks_source and not lacks_form)
    return Folding("".join(useful), "".join(useful.values()))
