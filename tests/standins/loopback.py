from aiohttp import web


async def listen(app, **options):
    """Serve `app` on a free port of 127.0.0.1. Return its runner, to clean up, and its host:port."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, **options)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return runner, f"127.0.0.1:{runner.addresses[0][1]}"
