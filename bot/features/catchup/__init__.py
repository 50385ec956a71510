"""Catching up on what was said."""

from bot.feature import Argument, CommandSpec, Feature
from bot.features.catchup import commands
from bot.features.catchup.parts import Parts
from bot.text.translation import N_

FEATURE = Feature(
    Parts,
    commands=[
        CommandSpec(
            "memory catchup",
            N_("Sum up what was said here, by default since you last spoke."),
            commands.catch_up,
            [Argument(N_("since"), N_("Such as 5d, or since Monday."), required=False)],
            rate_limited=True,
        )
    ],
)
