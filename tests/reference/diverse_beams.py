"""Diverse beam search with Hamming diversity, after Vijayakumar et al. (2016), on lists and nothing of Hearth's.

The paper leaves endings open. Here, as in transformers, a beam keeps the penalties that it paid, ends only from among
its group's best, and is then scored over its length.
"""

from collections import Counter


def diverse_beam_search(log_probabilities, ends, steps, beams, groups, strength):
    """`log_probabilities` maps new tokens to a NumPy row. Gives every (score, tokens) that was kept, best first."""
    width = beams // groups
    live = [[(0.0, ())] for _ in range(groups)]
    finished = [[] for _ in range(groups)]
    for length in range(1, steps + 1):
        taken = Counter()
        for group in range(groups):
            candidates = []
            for total, tokens in live[group]:
                row = log_probabilities(tokens).copy()
                for token, count in taken.items():
                    row[token] -= strength * count
                best = (-row).argsort()[: width + len(ends)].tolist()
                candidates += [(total + row[token], (*tokens, token)) for token in best]
            candidates.sort(reverse=True)
            for total, tokens in candidates[:width]:
                if tokens[-1] in ends or length == steps:
                    finished[group].append((total / length, tokens))
            finished[group] = sorted(finished[group], reverse=True)[:width]
            going_on = candidates[:width] if length == steps else candidates
            live[group] = [beam for beam in going_on if beam[1][-1] not in ends][:width]
            taken.update(tokens[-1] for _, tokens in live[group])
            if len(finished[group]) == width and all(
                total / length <= finished[group][-1][0] for total, _ in live[group]
            ):
                live[group] = []
    return sorted((beam for kept in finished for beam in kept), reverse=True)
