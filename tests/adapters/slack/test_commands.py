import json


async def test_a_fact_is_saved_listed_and_forgotten_in_private(slack):
    saved = await slack.run("UANA", "CGENERAL", "/remember Prefers Scala over Java")
    assert list(saved.buttons) == ["Only in DMs", "Everywhere"]
    assert "Prefers Scala" in (await slack.run("UANA", "CRANDOM", "/memory list")).text
    preview = await slack.run("UANA", "CGENERAL", "/forget scala")
    assert preview.buttons["Forget"]["style"] == "danger"
    done = await slack.click("UANA", preview, "Forget")
    assert "Forgotten" in done.text
    assert done.body["replace_original"] is True
    assert "Scala" not in (await slack.run("UANA", "CGENERAL", "/memory list")).text
    assert {post.only_for for post in slack.posts} == {"UANA"}


async def test_a_fact_is_shown_exactly_as_written(slack):
    await slack.run("UANA", "CGENERAL", "/remember Likes *stars*, :tea: &amp; &lt;!channel&gt;")
    listed = await slack.run("UANA", "CGENERAL", "/memory list")
    assert "Likes *stars*, :tea: & <!channel>" in listed.text
    sections = [block["text"] for block in listed.blocks if block["type"] == "section"]
    assert all(text["type"] == "plain_text" and text["emoji"] is False for text in sections)
    assert "<!channel>" not in json.dumps(listed.body)


async def test_a_long_list_is_paged(slack):
    for number in range(11):
        await slack.run("UANA", "CGENERAL", f"/remember Fact {number} " + "&amp;" * 300)
    first = await slack.run("UANA", "CGENERAL", "/memory list")
    assert "page 2 of 2" in (await slack.click("UANA", first, "Next")).text


async def test_a_found_message_links_to_its_source(slack, core):
    answer = await slack.ask("UANA", "CGENERAL", "my bicycle is green")
    await core.settle()
    found = await slack.run("UANA", "CGENERAL", "/memory search bicycle")
    assert f"<https://acme.slack.example/archives/CGENERAL/p{answer.thread.replace('.', '')}|" in found.text


async def test_a_button_works_only_for_its_owner(slack):
    await slack.run("UANA", "CGENERAL", "/remember Prefers Scala")
    preview = await slack.run("UANA", "CGENERAL", "/forget all")
    await slack.click("UBEN", preview, "Forget")
    assert "Scala" in (await slack.run("UANA", "CGENERAL", "/memory list")).text


async def test_the_answer_to_a_button_never_replaces_a_public_message(slack):
    saved = await slack.run("UANA", "CGENERAL", "/remember Prefers Scala")
    saved.only_for = None
    assert (await slack.click("UANA", saved, "Everywhere")).only_for == "UANA"


async def test_a_redelivered_command_is_answered_once(slack, connect):
    for _ in range(2):
        await slack.command("UANA", "CGENERAL", "/memory help", envelope="same")
    await slack.until(lambda: slack.posts)
    await connect.stop()
    assert len(slack.posts) == 1


async def test_a_command_with_only_the_essential_fields_is_answered(slack):
    payload = {"command": "/memory", "user_id": "UANA", "channel_id": "CGENERAL"}
    answer = await slack.answer_to(slack.push("slash_commands", payload))
    assert answer.only_for == "UANA"
    assert "/remember <text>" in answer.text


async def test_with_no_model_a_fact_outlasts_a_restart_and_stays_its_owners(workspace, start_core, connect):
    await connect(await start_core(CONFIDANT_MODEL=None))
    saved = await workspace.run("UANA", workspace.dm("UANA"), "/remember Prefers Scala over Java")
    await connect.stop()
    await connect(await start_core(CONFIDANT_MODEL=None))
    assert "Scala" in (await workspace.tell("UANA", "What do I like?")).text
    assert "Scala" not in (await workspace.tell("UBEN", "What do I like?")).text
    assert "everywhere" in (await workspace.click("UANA", saved, "Everywhere")).text


async def test_the_time_zone_comes_from_the_profile(slack, model):
    slack.add_user("UDEE", "Dee", tz="Asia/Kolkata")
    await slack.tell("UDEE", "What time is it?")
    assert "(Asia/Kolkata)" in model.last_prompt
