"""`hprofile repair`: a copy of an agent that does without some objects."""

import argparse
import textwrap

from hprofile.allocator import keep_freed_memory
from hprofile.commands.arguments import environment_from, loading_from
from hprofile.config.base import validate
from hprofile.config.imported import Loading
from hprofile.cure.repair import repair
from hprofile.cure.saving import check_saving
from hprofile.errors import PartialFailureError
from hprofile.policies.agent import torch_agent
from hprofile.policies.runs import import_agent


def repair_checkpoint(args: argparse.Namespace) -> str:
    """Call `hprofile.repair` with the command's arguments, save the agent, and return the summary."""
    keep_freed_memory()
    agent = torch_agent(import_agent(args.checkpoint, validate(Loading, loading_from(args), "arguments")), "repair")
    check_saving(agent, args.checkpoint, args.out, args.allow_pickle)  # before the long work
    repaired = repair(
        agent,
        environment_from(args) or {},
        args.ablate,
        method=args.method,
        steps=args.steps,
        learning_rate=args.learning_rate,
        gamma=args.gamma,
        seed=args.seed,
        act=args.act,
        cores=args.cores,
        budget=args.budget,
        max_steps=args.max_steps,
        smallest_loss=args.smallest_loss,
        allow_pickle=args.allow_pickle,
    )
    path = repaired.save(args.out, like=args.checkpoint)
    paragraphs = [textwrap.fill(text, 100, break_long_words=False) for text in repaired.summary.split("\n\n")]
    output = "\n\n".join([*paragraphs, f"Wrote {path}."])
    if not repaired.cured:
        raise PartialFailureError(f"the agent in {path} is not shown to be cured.", output)
    return output
