"""Run the examples in the docs: each page in a process of its own, in an empty temporary folder.

    python docs/run_examples.py [PAGE...] [--update-figures]

```python                   is executed; the blocks of one page share a namespace
```python title="coin.py"   is written to that file, as is a titled block in any other language
```sh                       its `bayestwin` lines are run, but for `bayestwin demo`; each must exit
                            with 0, or with N if it ends in "# exits N"
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import textwrap
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from traceback import format_exc

DOCS = Path(__file__).resolve().parent
FIGURES = DOCS / "figures"
FENCE = re.compile(r"^( *)(`{3,})(\w*)([^\n`]*)\n(.*?)^\1\2 *$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    language: str
    title: str | None
    text: str
    line: int  # of its opening fence


def blocks(text: str) -> Iterator[Block]:
    for found in FENCE.finditer(text):
        title = re.search(r'title="([^"]+)"', found[4])
        line = text.count("\n", 0, found.start()) + 1
        yield Block(found[3], title[1] if title else None, textwrap.dedent(found[5]), line)


def commands(block: Block) -> Iterator[tuple[str, int]]:
    """Each command to run, with the exit status that it must have."""
    for line in block.text.replace("\\\n", " ").splitlines():
        if re.match(r"bayestwin(?! +demo\b)( |$)", line):
            status = re.search(r"# exits (\d+) *$", line)
            yield line, int(status[1]) if status else 0


def run_page(page: Path, folder: str) -> str | None:
    """Run one page's examples in `folder`, and return the first failure. This changes the process."""
    os.chdir(folder)
    sys.path.insert(0, folder)
    os.environ["MPLBACKEND"] = "Agg"
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    namespace = {"__name__": "__main__"}
    for block in blocks(page.read_text(encoding="utf-8")):
        if block.title:
            Path(block.title).write_text(block.text, encoding="utf-8")
        elif block.language == "python":
            try:  # the padding makes a traceback's line numbers those of the page
                exec(compile("\n" * block.line + block.text, page, "exec"), namespace)
            except (Exception, SystemExit):
                return format_exc()
        elif block.language == "sh":
            for command, expected in commands(block):
                print(f"$ {command}", flush=True)
                status = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL).returncode
                if status != expected:
                    return (
                        f"the block at line {block.line}: `{command}` exited with {status}, not {expected}."
                    )
    return None


def check_page(page: Path, update_figures: bool) -> str | None:
    with TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            if failure := process.submit(run_page, page, folder).result():
                return failure
        for name in re.findall(r"figures/([\w.-]+\.png)", page.read_text(encoding="utf-8")):
            if update_figures and Path(folder, name).exists():
                FIGURES.mkdir(exist_ok=True)
                shutil.copyfile(Path(folder, name), FIGURES / name)
            if not (FIGURES / name).exists():
                return f"it shows {name}, which is not in {FIGURES}. Run with --update-figures."
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pages", nargs="*", type=Path, metavar="PAGE", help="README.md and all of docs/")
    parser.add_argument(
        "--update-figures", action="store_true", help="copy the pictures that a page draws and shows"
    )
    given = parser.parse_args()
    pages = given.pages or [DOCS.parent / "README.md", *sorted(DOCS.rglob("*.md"))]
    if missing := [page for page in pages if not page.is_file()]:
        parser.error(f"there is no page '{missing[0]}'.")
    failed = []
    for page in pages:
        print(f"== {page}", flush=True)
        if failure := check_page(page.resolve(), given.update_figures):
            print(f"FAILED {page}: {failure}", file=sys.stderr)
            failed.append(str(page))
    print(
        f"{len(pages) - len(failed)} of {len(pages)} pages ran.", *(f"Failed: {p}" for p in failed), sep="\n"
    )
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
