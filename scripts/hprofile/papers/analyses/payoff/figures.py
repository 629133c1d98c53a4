"""Which ball pays, as a figure and in the report's words."""

from collections.abc import Iterator

from hprofile.papers.analyses.payoff.tables import GIVEN_AWAY, idle
from hprofile.plots import style
from hprofile.stats.results import Results


def rewards(results: Results) -> style.Drawn:
    """Draw each player's reward, with a panel for each game."""
    table, colours = results.table("payoff"), style.colours_of(["B1", "B2"])
    games, players = table.groupby("environment", sort=False), table["player"].unique().tolist()
    figure, panels = style.wrapped_grid(len(games), height=1.4, sharex=True, sharey=True)
    for panel, (name, rows) in zip(panels, games, strict=True):
        inks = [colours.get(player, style.GREY) for player in rows["player"]]
        panel.barh(rows["player"].map(players.index), rows["reward"], xerr=rows["reward_error"], color=inks)
        panel.axvline(0, color=style.INK, linewidth=0.8)
        panel.set(title=str(name), xlabel="Reward for 100 steps", ylim=(len(players) - 0.4, -0.6))
        panel.set_yticks(range(len(players)), players)
    panels[0].set_ylabel("The player follows")
    return figure, table


def findings(results: Results) -> Iterator[str]:
    """Say which ball pays in each game, and which objects give a ball's position away."""
    for name, rows in results.table("payoff").groupby("environment", sort=False):
        earned, pays = rows.set_index("player")["reward"], rows["pays"].iloc[0]
        rival = "B2" if "B2" in earned else "neither"
        verdict = "neither ball pays clearly more" if pays == "neither" else f"{pays} is the ball that pays"
        sentence = (
            f"In {name}, {verdict}: for 100 steps, a scripted player earns {earned['B1']:+.1f} by following B1, and"
            f" {earned[rival]:+.1f} by following {rival}."
        )
        b2, b1 = idle(rows)[["b2_from_b1", "b1_from_opponent"]]
        if rival == "B2":
            sentence += f" B1's height predicts {b2:.0%} of the variance in B2's."
        if b1 > GIVEN_AWAY:
            sentence += f" The opponent's height predicts {b1:.0%} of that in B1's, so it can stand in for B1."
        yield sentence
