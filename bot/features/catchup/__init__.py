"""Catching up on what was said, by command or in plain words."""

from bot.conversation.tools import Tool
from bot.feature import Argument, CommandSpec, Feature, handles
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
    buttons=[handles(commands.CATCH_UP, commands.catch_up_on)],
    tools=[Tool("catch_up", commands.CatchUp, commands.read_for_model, N_("I could not catch up on that."))],
)
