"""Writes a harness home full of synthetic sessions: write_history.py PROSE_DIR HOME PROJECTS_DIR SESSIONS

The logs are in format 4, with one zstd frame for each append, and the host accepts them. Sentences come from the
Markdown under PROSE_DIR: English in even sessions and Chinese in odd ones. About a tenth of the text is questions
and answers. Of the tool calls, a quarter are commands, one in six of which fails, and a fifth are edits.
One session in twenty has a fork beside it, and one more session has 5,000 messages.
"""

import json
import random
import re
import sys
import uuid
from pathlib import Path
from typing import Any

import zstandard

Json = dict[str, Any]

FIRST_SESSION_MS = 1_780_000_000_000
PROJECTS = 40
FORKED = 20
LONG_ID = "session-long"
LONG_TURNS = 2500
MEAN_TURNS = 11.5
MODEL = {"kind": "model", "provider": "deepseek-official", "model": "deepseek-v4-flash"}
PROGRAMS = ["cargo test", "git log --oneline", "pnpm run build --filter", "rg -n", "python -m pytest -k", "ls -la"]


def read_sentences(folder: Path) -> list[list[str]]:
    """The English sentences, and the Chinese ones."""
    found: set[str] = set()
    for page in folder.rglob("*.md"):
        if page.is_file():
            found.update(part.strip() for part in re.split(r"(?<=\.) |(?<=。)|\n", page.read_text(errors="replace")))
    usable = sorted(sentence for sentence in found if 20 <= len(sentence) <= 400)
    chinese = re.compile("[\u4e00-\u9fff]")
    return [[one for one in usable if not chinese.search(one)], [one for one in usable if chinese.search(one)]]


class Session:
    def __init__(self, number: int, sentences: list[str], projects: Path) -> None:
        self.number = number
        self.sentences = sentences
        self.random = random.Random(number)
        self.id = f"session-{self.new_id()}"
        self.cwd = str(projects / f"project{number % PROJECTS}")
        self.created = FIRST_SESSION_MS + number * 600_000
        self.decoy = f"decoy{number}x"
        self.seq = 0
        self.frames: list[bytes] = []
        self.compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        self.rows: list[Json] = []
        self.rename(self.id)

    def new_id(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def prose(self, least: int, most: int) -> str:
        """Some sentences, and a hash, since real text keeps bringing new tokens."""
        sentences = self.random.choices(self.sentences, k=self.random.randint(least, most))
        return f"{' '.join(sentences)} {self.random.getrandbits(32):08x}"

    def message(self, role: str, source: Json, *blocks: Json) -> Json:
        return {"role": role, "content": blocks, "source": source, "id": self.new_id()}

    def append(self, kind: str, data: Json, **fields: Any) -> None:
        if kind in ("user/message", "assistant/message", "tool/result"):
            fields["surfaceOp"] = "append"
        self.rows.append({"type": kind, "seq": self.seq, "time": self.created + 1000 * self.seq, "data": data} | fields)
        self.seq += 1

    def flush(self) -> None:
        lines = [json.dumps(row, ensure_ascii=False, separators=(",", ":")) + "\n" for row in self.rows]
        self.frames.append(self.compressor.compress("".join(lines).encode()))
        self.rows = []

    def ask(self, turn: int) -> None:
        question = self.prose(1, 3) + (f" needle{self.number}x" if turn == 1 else "")
        self.append("user/message", self.message("user", {"kind": "user"}, text(question)))
        if turn == 1:
            notice = text(f"{self.prose(4, 4)} {self.decoy}")
            self.append("user/message", self.message("user", {"kind": "plugin:notes"}, notice))
            self.append("session/title", {"title": question[:40].strip(), "messageSeqs": [], "source": {"kind": "user"}})
        self.flush()

    def choose_call(self) -> tuple[str, Json, str]:
        """A tool, its arguments and its output."""
        path = f"src/module{self.random.randrange(30)}/file{self.random.randrange(40)}.rs"
        dice = self.random.random()
        if dice < 0.2:
            return "edit", {"file_path": path, "old_string": self.decoy, "new_string": self.prose(1, 4)}, "Edited."
        output = self.prose(2, 56)
        if dice < 0.45:
            ending = "[exit code: 1]" if self.random.random() < 1 / 6 else self.decoy
            return "bash", {"command": f"{self.random.choice(PROGRAMS)} {path} 2>&1 | tail"}, f"{output}\n{ending}"
        return "read", {"file_path": path}, f"{output} {self.decoy}"

    def call_tool(self, step: Json) -> None:
        name, arguments, output = self.choose_call()
        call_id = f"call_{self.seq}"
        call = {"name": name, "arguments": json.dumps(arguments, ensure_ascii=False)}
        reasoning = {"type": "reasoning", "text": f"{self.prose(3, 3)} {self.decoy}"}
        self.answer(step, reasoning, {"type": "tool-call", "id": call_id} | call)
        self.append("tool/call", step | {"callId": call_id} | call)
        self.flush()
        result = self.message("tool", {"kind": "tool", "callId": call_id}, text(output))
        result |= {"toolCallId": call_id, "isError": False}
        self.append("tool/result", step | {"message": result}, sourceEventSeqs=[self.seq - 1])

    def answer(self, step: Json, *blocks: Json) -> None:
        self.append("assistant/message", step | {"message": self.message("assistant", MODEL, *blocks), "stream": []})

    def play_turn(self, turn: int) -> None:
        self.append("turn/start", {"turn": turn})
        steps = self.random.randint(1, 7)
        for number in range(1, steps + 1):
            step = {"turn": turn, "step": number}
            self.append("step/start", step)
            if number == 1:
                self.ask(turn)
            if number < steps:
                self.call_tool(step)
            else:
                self.answer(step, {"type": "reasoning", "text": self.prose(2, 2)}, text(self.prose(2, 18)))
            self.append("step/end", step)
            if number == steps:
                self.append("turn/end", {"turn": turn, "reason": {"kind": "completed"}})
            self.flush()

    def play(self, turns: int | None = None) -> "Session":
        for turn in range(turns or 1 + min(200, int(self.random.expovariate(1 / MEAN_TURNS)))):
            self.play_turn(turn + 1)
        return self

    def rename(self, new_id: str, **fields: Any) -> None:
        self.id = new_id
        header = {"type": "session", "version": 4, "id": self.id, "createdAt": self.created}
        self.rows = [header | {"cwd": self.cwd, "isSeeded": False, "delegationDepth": 0} | fields]
        self.flush()
        header_frame = self.frames.pop()
        self.frames[:1] = [header_frame]

    def fork(self) -> None:
        """Turns into a copy of itself under another id."""
        self.rename(f"session-{self.new_id()}", isSeeded=True)
        self.append("session/end-seed", {"inherited": True})
        self.flush()

    def write(self, home: Path) -> None:
        folder = home / "sessions" / workspace_folder(self.cwd) / self.id
        folder.mkdir(parents=True)
        (folder / "session.v4.jsonl.zstd").write_bytes(b"".join(self.frames))


def text(content: str) -> Json:
    return {"type": "text", "text": content}


def workspace_folder(cwd: str) -> str:
    """The host's name for the folder of a workspace's logs."""
    dashed = re.sub(r"[/\\:]+", "-", cwd).lstrip("-")
    return "--" + re.sub(r"[^A-Za-z0-9._-]", lambda other: f"~{ord(other[0]):04X}", dashed)[:251] + "--"


def main() -> None:
    prose, home, projects, sessions = sys.argv[1:]
    languages = read_sentences(Path(prose))
    for number in range(int(sessions)):
        session = Session(number, languages[number % 2], Path(projects)).play()
        session.write(Path(home))
        if number % FORKED == FORKED - 1:
            session.fork()
            session.write(Path(home))
    long = Session(int(sessions), languages[0], Path(projects)).play(LONG_TURNS)
    long.rename(LONG_ID)
    long.write(Path(home))


if __name__ == "__main__":
    main()
