"""Reads all the text that a post shows, since bots often put theirs in embeds or components."""

from collections.abc import Iterable, Iterator

import discord


def text_of(post: discord.Message | discord.MessageSnapshot) -> str:
    lines = [
        post.content,
        *(line for embed in post.embeds for line in _embed_lines(embed)),
        *_component_lines(post.components),
        *(f"(file: {file.filename})" for file in post.attachments),
    ]
    return "\n".join(filter(None, lines))


def _embed_lines(embed: discord.Embed) -> list[str | None]:
    fields = [f"{field.name}: {field.value}" for field in embed.fields]
    return [embed.author.name, embed.title, embed.description, *fields, embed.footer.text]


def _component_lines(components: Iterable[object]) -> Iterator[str]:
    for component in components:
        if isinstance(component, discord.TextDisplay):
            yield component.content
        elif isinstance(component, discord.Container | discord.SectionComponent):
            yield from _component_lines(component.children)
