"""Lists with a word on each line: plain, THUOCL (word, tab, count) and jieba (word, count, part of speech)."""

import logging
import re

from .text_files import FilePath, file_name, numbered_lines

logger = logging.getLogger(__name__)

JIEBA_ENTRY = re.compile(r"(.+?)(?: +\d+(?:\.\d+)?(?: +[A-Za-z]+)?|(?<=[^\x00-\x7f]) +[a-z]{1,4})")
CREDIT_OR_DATE = re.compile(r"@|https?://|©|\d{4}[-./年]\d\d?[-./月]\d")
MAX_TITLE_LINES = 5


def entry_lines(path: FilePath, encoding: str) -> list[tuple[int, str]]:
    """The numbered lines of a list, without blank lines, "# " comments and a title block."""
    lines = list(numbered_lines(path, encoding))
    top = next((index for index, (_, line) in enumerate(lines[: MAX_TITLE_LINES + 1]) if not line.strip()), 0)
    title = [line for _, line in lines[:top]]
    # A blank line alone may just separate two groups of words.
    if top < len(lines) - top - 1 and any(map(CREDIT_OR_DATE.search, title)) and "\t" not in "".join(title):
        logger.warning(f"{file_name(path)}: skipped the title above line {top + 1}: {' / '.join(title)}")
        del lines[:top]
    return [(number, line) for number, line in lines if line.strip() and not line.startswith("# ")]


def listed_words(lines: list[str]) -> list[str]:
    """The word on each line."""
    words = [line.strip().partition("\t")[0].strip() for line in lines]
    entries = {
        index: match[1] for index, word in enumerate(words) if " " in word and (match := JIEBA_ENTRY.fullmatch(word))
    }
    # "iPhone 15" is one word, unless the list shows jieba's fields after Chinese words or parts of speech.
    if any(not word[-1].isascii() or words[index][-1].isalpha() for index, word in entries.items()):
        is_jieba = 2 * len(entries) >= len(words)
        for index, word in entries.items():
            if is_jieba or not word[-1].isascii():
                words[index] = word
    return words


def read_word_list(path: FilePath, encoding: str = "utf-8") -> list[str]:
    """The distinct words, in the file's order."""
    lines = [line for _, line in entry_lines(path, encoding)]
    if not lines:
        raise ValueError(f"{file_name(path)} holds no words")
    if all(re.search("[,;]", line) and "\t" not in line for line in lines):
        raise ValueError(f"{file_name(path)} looks like a CSV file. A word list has one word on each line")
    return list(dict.fromkeys(listed_words(lines)))
