"""Lists with a word on each line: plain, THUOCL (word, tab, count) and jieba (word, count, part of speech)."""

import logging
import re

from .text_files import FilePath, file_name, numbered_lines

logger = logging.getLogger(__name__)

JIEBA_TAG = r"[a-z]g?|n[rstz]|nrt|nrfg|[arv][dinqrz]|df|mq|u[djlvz]|eng"
JIEBA_ENTRY = re.compile(rf"(?P<word>.+?)(?= )(?P<count> +\d+(?:\.\d+)?)?(?P<pos> +(?:{JIEBA_TAG}))?")
CREDIT_OR_DATE = re.compile(r"@|https?://|©|\d{4}[-./年]\d\d?[-./月]\d")
MAX_TITLE_LINES = 5


def entry_lines(path: FilePath, encoding: str) -> list[tuple[int, str]]:
    """The numbered lines of a list, without blank lines, "# " comments and a title block."""
    lines = [(number, line.removeprefix("\ufeff")) for number, line in numbered_lines(path, encoding)]
    top = next((index for index, (_, line) in enumerate(lines[: MAX_TITLE_LINES + 1]) if not line.strip()), 0)
    title = [line for _, line in lines[:top]]
    # A blank line alone may just separate two groups of words.
    if top < len(lines) - top - 1 and any(map(CREDIT_OR_DATE.search, title)) and "\t" not in "".join(title):
        logger.warning(f"{file_name(path)}: skipped the title above line {top + 1}: {' / '.join(title)}")
        del lines[:top]
    return [(number, line) for number, line in lines if line.strip() and not line.startswith("# ")]


def listed_words(lines: list[str], name: str) -> list[str]:
    """The word on each line. "小米 14" is one word, unless the list as a whole is a jieba dictionary."""
    words = [line.strip().partition("\t")[0].strip() for line in lines]
    entries = {
        index: match for index, word in enumerate(words) if " " in word and (match := JIEBA_ENTRY.fullmatch(word))
    }
    chinese = [match for match in entries.values() if not match["word"].isascii()]
    if not chinese:
        return words
    is_uniform = len({match["word"] for match in entries.values()}) > max(0.9 * len(words), 1)
    if not (is_uniform or any(match["count"] and match["pos"] for match in chinese)):
        logger.warning(f"{name}: lines such as {chinese[0][0]!r} are read as whole words. Put a tab before a count")
        return words
    logger.info(f"{name}: read as a jieba dictionary, in which {chinese[0][0]!r} is the word {chinese[0]['word']!r}")
    return [entries[index]["word"] if index in entries else word for index, word in enumerate(words)]


def read_word_list(path: FilePath, encoding: str = "utf-8") -> list[str]:
    """The distinct words, in the file's order."""
    lines = [line for _, line in entry_lines(path, encoding)]
    if not lines:
        raise ValueError(f"{file_name(path)} holds no words")
    if all(re.search("[,;]", line) and "\t" not in line for line in lines):
        raise ValueError(f"{file_name(path)} looks like a CSV file. A word list has one word on each line")
    return list(dict.fromkeys(listed_words(lines, file_name(path))))
