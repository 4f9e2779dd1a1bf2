"""Tag over HTTP: POST {"texts": [...]} to /tag. Needs `pip install fastapi "starlette>=1.11" uvicorn`.

uvicorn --app-dir examples serve_with_fastapi:app
"""

from fastapi import FastAPI
from pydantic import BaseModel
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from wc_lstm_hf import Tagger

MAX_BYTES = 1_000_000  # about 330,000 Chinese characters

tagger = Tagger.from_pretrained()
app = FastAPI()
# It counts the bytes as they arrive, so it also stops a chunked body, which states no length.
app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BYTES)


class Request(BaseModel):
    texts: list[str]


@app.post("/tag")
def tag(request: Request) -> dict:  # not async, so that FastAPI runs it on a thread and goes on serving
    return {"entities": tagger(request.texts)}
