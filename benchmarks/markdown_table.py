"""Print a Markdown table a row at a time, as the results come in."""


def table(*header):
    print(f"\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
