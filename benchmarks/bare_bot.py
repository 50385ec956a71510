"""The load benchmark's baseline: a Discord bot that only calls the model and posts its answer."""

import os

import discord
import openai
from discord.gateway import DiscordWebSocket
from discord.http import Route
from yarl import URL


def main() -> None:
    Route.BASE = os.environ["DISCORD_API_URL"]
    DiscordWebSocket.DEFAULT_GATEWAY = URL(os.environ["DISCORD_GATEWAY_URL"])
    discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False
    model = openai.AsyncOpenAI(base_url=os.environ["OPENAI_BASE_URL"])
    intents = discord.Intents(guilds=True, messages=True, message_content=True)
    client = discord.Client(intents=intents, max_messages=None)

    @client.event
    async def on_message(message: discord.Message) -> None:
        if message.author.bot:
            return
        prompt = [{"role": "user", "content": message.content}]
        stream = await model.chat.completions.create(model="stand-in", messages=prompt, stream=True)
        await message.channel.send("".join([chunk.choices[0].delta.content or "" async for chunk in stream]))

    client.run(os.environ["DISCORD_TOKEN"], log_handler=None)


if __name__ == "__main__":
    main()
