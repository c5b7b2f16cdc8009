"""Made-up Studies: one that learns, with fractional and ungraded games, and two that do not."""

from plasticity.store.records import Origin
from tests.support.made_up import MadeUpGame, Said, inventory_of, priced_model, record_lineage

# Each replicate's mean score, by checkpoint. The last of `new` is unfinished.
SCORES = {
    "old": [[0.1, 0.1, 0.2], [0.1, 0.2, 0.2], [0.1, 0.15, 0.2], [0.1, 0.9, 0.9]],
    "new": [[0.1, 0.7, 0.9], [0.1, 0.8, 0.8], [0.1, 0.75, 0.9], [0.1, 0.2]],
}
FILES = inventory_of({"tools/search.py": "depth = 2\n"})


async def record_member(store, study, arms, arm, replicate, scores, **more):
    async def play(key, setup):
        mean = scores[key.checkpoint]
        return MadeUpGame([Said([])], mean and [mean - 1 / 64, None, mean + 1 / 64][key.number])

    place = {"name": study, "arm": arm, "arms": list(arms), "environment": "hex", "environments": 1}
    planned = 3 if more.get("rounds") else 1
    place |= {"replicate": replicate, "replicates": {"min": planned, "max": 4}}
    spec = {"seed": replicate, "study": place} | more.pop("spec", {})
    name = f"{study}-{arm}-{replicate}"
    await record_lineage(store, name, "hex", {"train": 3}, play, lambda _: [FILES], more=spec, **more)


async def write_studies(store):
    for arm, replicates in SCORES.items():
        for replicate, scores in enumerate(replicates, 1):
            more = {"rounds": 2, "model": priced_model(f"{arm}-model"), "upto": None if scores[2:] else 1}
            await record_member(store, "trial", SCORES, arm, replicate, scores, **more)
    for arm, score in {"weak": 0.25, "strong": 0.75}.items():
        await record_member(store, "once", ["weak", "strong"], arm, 1, [score])
    arms = {"whole": ([], 0.75), "no-tool": (["AR-0001"], 0.25), "ungraded": (["AR-0002"], None)}
    for arm, (without, score) in arms.items():
        origin = Origin("", "trial-new-1", 1, without, None)
        await record_member(store, "ablation", arms, arm, 1, [score], start=(origin, FILES))
