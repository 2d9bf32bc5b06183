"""Short names for the steps that stories use most."""

from stories.library_agents import MEMORY_FILE
from stories.player import Turn
from stories.script import Call, IdOf


def manage(content: str) -> Call:
    return Call("manage_memory", content=content)


def revise(old_words: str, content: str) -> Call:
    return Call("manage_memory", action="update", id=IdOf(old_words), content=content)


def forget(old_words: str) -> Call:
    return Call("manage_memory", action="delete", id=IdOf(old_words))


def search(query: str, **options: object) -> Call:
    return Call("search_memory", query=query, **options)


def write_file(content: str, path: str = MEMORY_FILE) -> Call:
    return Call("write_file", file_path=path, content=content)


def edit_file(old: str, new: str) -> Call:
    return Call("edit_file", file_path=MEMORY_FILE, old_string=old, new_string=new)


def task(description: str) -> Call:
    return Call("task", description=description, subagent_type="analyst")


def save(fact: str) -> Call:
    return Call("save_memory", fact=fact)


def set_pref(name: str, value: str) -> Call:
    return Call("set_pref", name=name, value=value)


def get_pref(name: str) -> Call:
    return Call("get_pref", name=name)


def write_card(merge: bool = True, **fields: str) -> Call:
    return Call("write_card", fields=fields, merge=merge)


def jot(category: str, body: str) -> Call:
    return Call("jot", category=category, body=body)


def leaf(about: str, **options: object) -> Call:
    return Call("leaf_through", about=about, **options)


def remember(statement: str, **options: object) -> Call:
    return Call("remember_this", statement=statement, **options)


def brief(text: str) -> Call:
    return Call("ask_specialist", brief=text)


def log(detail: str) -> Call:
    return Call("log_detail", detail=detail)


LIST_PREFS, OPEN_CARD, DETAILS = Call("list_prefs"), Call("open_card"), Call("account_details")


def small_talk(thread: int, exchanges: list[tuple[str, str]]) -> list[Turn]:
    return [Turn(thread, question, answer) for question, answer in exchanges]
