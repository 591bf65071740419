"""Every command, as people type it."""

from tests import replies


async def test_commands_in_an_empty_thread_explain_themselves_without_a_model(bot, threads, model):
    thread = await threads.open("Help!")
    await thread.sees("`critic [run id]`")
    for command, answer in {
        "STATUS": "no run in this thread",
        "“plan”": "no run in this thread",
        "critic report": "no runs in this channel",
        "approve": "Nothing in this thread is waiting",
        "Stop.": "Nothing is running",
        "retry": "nothing to retry",
        "lessons": "no lessons",
        "remember": "Say what to keep",
        "forget abc123": "no such lesson",
        "": "Mention me with a task",
        "complex:": "Mention me with a task",
        "¡Ayuda!": "Mencióname con una tarea",
        "ejecuciones": "aún no tiene ejecuciones",
        "Informe del critico": "aún no tiene ejecuciones",
    }.items():
        await thread.say(command, answer)
    assert not model.requests


async def test_anyone_can_ask_about_a_run_in_either_language(bot, threads, model):
    thread = await threads.implemented(replies.result())
    await thread.sees("Ready to deliver")
    calls = len(model.requests)
    for command, answer in {
        "Status. @bot": ("COMPLEX · waiting for delivery", "files: 6", "✓ Reviewer", "Working on `main` at"),
        "estado": ("esperando la aprobación de la entrega", "✓ Revisor"),
        "Plan": ("Planner", "Add `subtract`", "Criteria"),
        "cost?": ("price unknown", "Implementer", "model calls: 2"),
        "Coste": ("precio desconocido", "Implementador"),
        "runs": ("waiting for delivery", "Add subtraction"),
    }.items():
        await thread.say(command, *answer, user="ben")
    for command, answer in {"`diff`": "The changes of run", "cambios": "Los cambios de"}.items():
        await thread.say(command, answer, user="ben")
        assert "+def subtract" in await thread.file()
    assert len(model.requests) == calls


async def test_a_request_in_spanish_is_carried_out_in_spanish(bot, threads, model, project):
    thread = await threads.open(
        "Añade la resta", replies.estimate("complex", language="es"), replies.findings(), replies.plan()
    )
    assert (await thread.sees("¿lo apruebas?")).buttons == ["Aprobar", "Revisar", "Rechazar"]
    await thread.say("vale", "Eso no es una decisión", "`aprobar`")
    model.script(replies.plan("Añadir `restar`."))
    await thread.say("Revisa: llámala restar", "¿lo apruebas?", "restar")
    await thread.say("Parar.", "Detenida", "`reintentar`")

    model.script(replies.estimate("complex", language="es"), replies.findings(), replies.plan())
    await thread.say("reintentar", "¿lo apruebas?")
    assert "llámala restar" in model.requests[-1].text
    model.script(replies.ADD_SUBTRACT, "Hecho.", replies.review(), replies.result("Ya resta."))
    await thread.say("¡Apruebo!", "Listo para entregar", "Archivos cambiados: 1")
    await thread.say("RECHAZAR", "Rechazada", "Se deshicieron")
    assert not project.branches


async def test_a_sentence_that_starts_like_a_command_is_a_task(bot, threads, model):
    for task in ("stop the cron job from running twice", "Revise the README"):
        await (await threads.open(task, "Which one?")).sees("Which one?")
        assert f"<request>\n{task}\n" in model.requests[-1].text


async def test_a_person_can_set_the_level_and_that_run_always_has_an_estimate(bot, threads, model):
    script = ["No need for a run.", replies.estimate("simple"), replies.findings(), replies.plan()]
    thread = await threads.open("Complex: fix a typo", *script)
    await thread.sees("Plan: approve it?")
    await thread.say("status", "COMPLEX", "level set on request")
    assert "Not accepted" in model.requests[1].text and "No need" not in thread.transcript
