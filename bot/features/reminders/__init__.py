"""Reminders: `scheduling` reads and stores one, `delivery` sends it, and `memory.lifecycle` erases it."""

from bot.conversation.tools import Tool
from bot.feature import Argument, CommandSpec, Feature, Poll, handles
from bot.features.reminders import commands, delivery
from bot.features.reminders.parts import Parts
from bot.text.translation import N_

FEATURE = Feature(
    Parts,
    commands=[
        CommandSpec(
            "memory remind",
            N_("Get a private reminder later."),
            commands.remind,
            [
                Argument(N_("when"), N_("Such as in 2 hours, or Friday 3pm.")),
                Argument(N_("text"), N_("What to remind you of.")),
            ],
            rate_limited=True,
            stores=True,
        ),
        CommandSpec("memory reminders", N_("List and cancel your reminders."), commands.list_reminders),
    ],
    buttons=[
        handles(commands.SHOW_REMINDERS, commands.show),
        handles(commands.REMINDERS_PAGE, commands.show_page),
        handles(commands.CANCEL_REMINDER, commands.cancel),
    ],
    tools=[Tool("set_reminder", commands.SetReminder, commands.set_reminder)],
    polls=[Poll("Sending reminders", delivery.POLL_SECONDS, delivery.send_due)],
)
