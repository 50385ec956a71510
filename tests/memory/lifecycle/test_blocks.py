"""A blocked person's words take no room from what others said."""


async def test_a_flood_from_a_blocked_person_does_not_bury_an_answer(chat):
    await chat.mention("boss", "general", "/confidant channel listen", admin=True)
    await chat.chatter("cho", "general", "We picked Halvorsen as the vendor for billing, after a long search")
    for number in range(60):
        await chat.chatter("ben", "general", f"The billing vendor is rubbish {number}")
    await chat.mention("boss", "general", "/confidant limits block @ben", admin=True)
    await chat.settle()
    (found,) = (await chat.mention("ana", "general", "/memory search billing vendor")).texts
    assert "Halvorsen" in found


async def test_a_block_in_one_space_hides_nothing_in_another(chat):
    await chat.mention("boss", "general", "/confidant channel share", admin=True, space="club")
    await chat.chatter("ben", "general", "The club meets at Halvorsen", space="club")
    await chat.chatter("ana", "general", "Good morning", space="club")
    await chat.mention("boss", "general", "/confidant limits block @ben", admin=True)
    await chat.settle()
    assert (
        "The club meets at Halvorsen" in (await chat.mention("ana", "general", "/memory search club")).texts
    )
