"""As much of the Hugging Face Hub as pushing and loading need, served on 127.0.0.1.

huggingface_hub reads its endpoint once, on import, so talk to it from a subprocess:

    with running_hub(tmp_path) as hub:
        subprocess.run(command, env=hub.environment)
"""

import base64
import hashlib
import json
import os
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

REPO = r"([^/]+/[^/]+?)"


class Hub(ThreadingHTTPServer):
    request_queue_size = 64  # downloads come eight at a time, and on a busy machine overflow the default of five

    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos = {}  # {"owner/name": {file name: bytes}}
        self.downloads = []  # the names of the files that were fetched
        self.large_files = {}  # by SHA-256
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(home),
            "HF_TOKEN": "loopback",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "NO_PROXY": "127.0.0.1",
        }

    def revision(self, repo):
        return hashlib.sha1(repr(sorted(self.repos[repo].items())).encode()).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def route(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        routes = {
            "POST /api/repos/create": self.create,
            "POST /api/validate-yaml": lambda: self.reply({}),
            f"POST /api/models/{REPO}/preupload/main": self.preupload,
            f"POST /api/models/{REPO}/commit/main": self.commit,
            f"POST /{REPO}.git/info/lfs/objects/batch": self.large_file_urls,
            "PUT /lfs/(.+)": self.store_large_file,
            f"GET /api/models/{REPO}(?:/revision/[^/]+)?": self.info,
            f"GET /api/models/{REPO}/tree/[^/]+": self.tree,
            f"(?:GET|HEAD) /{REPO}/resolve/[^/]+/(.+)": self.download,
        }
        for pattern, respond in routes.items():
            if match := re.fullmatch(pattern, f"{self.command} {unquote(urlsplit(self.path).path)}"):
                if REPO in pattern and match[1] not in self.server.repos:
                    return self.not_found("RepoNotFound")
                return respond(*match.groups())
        return self.not_found("EntryNotFound")

    do_GET = do_HEAD = do_POST = do_PUT = route

    def reply(self, content, status=200, headers=()):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for header in [("Content-Length", str(len(body))), *headers]:
            self.send_header(*header)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def not_found(self, code, headers=()):
        self.reply({"error": code}, 404, [("X-Error-Code", code), *headers])

    def create(self):
        request = json.loads(self.body)
        repo = f"{request.get('organization') or 'user'}/{request['name']}"
        self.server.repos.setdefault(repo, {})
        self.reply({"url": f"{self.server.url}/{repo}"})

    def preupload(self, repo):
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = {path: "lfs" if path.endswith((".safetensors", ".bin", ".gz")) else "regular" for path in paths}
        self.reply({"files": [{"path": path, "uploadMode": modes[path], "shouldIgnore": False} for path in paths]})

    def large_file_urls(self, repo):
        objects = json.loads(self.body)["objects"]
        for item in objects:
            item["actions"] = {"upload": {"href": f"{self.server.url}/lfs/{item['oid']}"}}
        self.reply({"objects": objects})

    def store_large_file(self, digest):
        self.server.large_files[digest] = self.body
        self.reply({})

    def commit(self, repo):
        for line in map(json.loads, self.body.splitlines()):
            file = line["value"]
            if line["key"] == "file":
                self.server.repos[repo][file["path"]] = base64.b64decode(file["content"])
            elif line["key"] == "lfsFile":
                self.server.repos[repo][file["path"]] = self.server.large_files[file["oid"]]
        revision = self.server.revision(repo)
        self.reply({"commitOid": revision, "commitUrl": f"{self.server.url}/{repo}/commit/{revision}"})

    def info(self, repo):
        siblings = [{"rfilename": name} for name in self.server.repos[repo]]
        self.reply({"id": repo, "sha": self.server.revision(repo), "siblings": siblings})

    def tree(self, repo):
        self.reply(
            [
                {"type": "file", "path": name, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}
                for name, content in self.server.repos[repo].items()
            ]
        )

    def download(self, repo, name):
        revision = ("X-Repo-Commit", self.server.revision(repo))
        content = self.server.repos[repo].get(name)
        if content is None:
            return self.not_found("EntryNotFound", [revision])
        if self.command == "GET":
            self.server.downloads.append(name)
        return self.reply(content, headers=[revision, ("ETag", f'"{hashlib.sha1(content).hexdigest()}"')])

    def log_message(self, *arguments):
        pass


@contextmanager
def running_hub(home):
    """A Hub with no repositories. `home` is a folder for its clients' caches."""
    with Hub(home) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
