"""Keep `modalit/` and the chapters the same: export, check, or carry edits back."""

import argparse
import sys
from pathlib import Path

from book._tools.chapters import ROOT, chapters, read, write
from book._tools.modules import fingerprint, modules_of, stated_chapter, stated_fingerprint


def is_edited(path: Path) -> bool:
    """Whether someone changed this file after its last export."""
    text = path.read_text(encoding="utf-8")
    return stated_fingerprint(text) != fingerprint(text)


def describe(error: SyntaxError) -> str:
    return f"{error.msg} in `{error.text.strip()}`" if error.text else error.msg


def export(chapter: Path, *, force: bool = False, check: bool = False) -> list[str]:
    """Write a chapter's modules, or with `check` only compare them. Return what is wrong."""
    problems, source = [], chapter.relative_to(ROOT)
    try:
        texts = {module.path: module.render() for module in modules_of(chapter, read(chapter))}
    except SyntaxError as error:
        return [f"{source} cannot be exported: {describe(error)}."]
    for path, text in texts.items():
        name = path.relative_to(ROOT)
        if path.exists() and path.read_text(encoding="utf-8") == text:
            continue
        if path.exists() and is_edited(path) and not force:
            problems.append(
                f"{name} was edited by hand. `make carry-back` moves the edit to {source}; "
                "`make export FORCE=1` discards it."
            )
        elif check:
            problems.append(f"{name} is behind {source}. Run `make export`.")
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
            print(f"wrote {name}")
    return problems


def carry_back(chapter: Path) -> list[str]:
    """Move hand edits into the chapter, unless that would undo a change made there."""
    notebook = read(chapter)
    edited = [m for m in modules_of(chapter, notebook) if m.path.exists() and is_edited(m.path)]
    texts = [module.path.read_text(encoding="utf-8") for module in edited]
    conflicts = [
        f"{module.path.relative_to(ROOT)} and {chapter.relative_to(ROOT)} have both changed. "
        "Copy the edit into the chapter yourself, then run `make export FORCE=1`."
        for module, text in zip(edited, texts, strict=True)
        if stated_fingerprint(text) != fingerprint(module.render())
    ]
    if conflicts or not edited:
        return conflicts
    for module, text in zip(edited, texts, strict=True):
        try:
            module.absorb(text)
            module.render()
        except SyntaxError as error:
            return [f"{module.path.relative_to(ROOT)} cannot be carried back: {describe(error)}."]
    notebook.cells = [cell for cell in notebook.cells if cell.source.strip()]
    write(chapter, notebook)
    print(f"updated {chapter.relative_to(ROOT)}")
    return export(chapter, force=True)


def strays() -> list[str]:
    """Modules that two chapters export, or that name a chapter which does not export them."""
    paths = [module.path for page in chapters() for module in modules_of(page, read(page))]
    files = (ROOT / "modalit").rglob("*.py")
    claimed = [path for path in files if stated_chapter(path.read_text(encoding="utf-8"))]
    return [
        f"{path.relative_to(ROOT)} is exported by {paths.count(path)} chapters. It needs one."
        for path in sorted({*paths, *claimed})
        if paths.count(path) != 1
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chapters", nargs="*", type=Path, help="default: all of them")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--check", action="store_true", help="write nothing; fail on a difference")
    mode.add_argument("--force", action="store_true", help="discard hand edits")
    mode.add_argument("--carry-back", action="store_true", help="move hand edits to the chapters")
    options = parser.parse_args()
    problems = []
    for chapter in [path.resolve() for path in options.chapters] or chapters():
        if options.carry_back:
            problems += carry_back(chapter)
        else:
            problems += export(chapter, force=options.force, check=options.check)
    if not options.chapters:
        problems += strays()
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
