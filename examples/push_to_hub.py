"""Push a checkpoint with its card to a private repository, and load it back by id. Run `hf auth login` first.

python examples/push_to_hub.py my-model your-name/my-model
"""

import sys

from huggingface_hub import create_repo, upload_folder

from wc_lstm_hf import Tagger

folder, repo_id = sys.argv[1:]
create_repo(repo_id, private=True, exist_ok=True)
# `model.push_to_hub` and `tokenizer.push_to_hub` work too, but they leave the card and a saved dictionary behind.
upload_folder(repo_id=repo_id, folder_path=folder, ignore_patterns=["checkpoint-*"])

print(Tagger.from_pretrained(repo_id)("王芳在杭州工作。"))
