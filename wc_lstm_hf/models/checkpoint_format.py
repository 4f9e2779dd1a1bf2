"""The version of the checkpoint format, which configurations, vocabularies and exports all carry."""

FORMAT_VERSION = 1


def check_format_version(version: object) -> None:
    if version != FORMAT_VERSION:
        raise ValueError(
            f"This checkpoint has format version {version}, and this wc_lstm_hf reads version {FORMAT_VERSION}. "
            "Upgrade wc_lstm_hf."
        )
