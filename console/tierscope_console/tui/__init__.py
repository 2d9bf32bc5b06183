"""The terminal interface."""

import asyncio

from tierscope_console.tui.app import OpenWorkspace, TierscopeApp


def run(open_workspace: OpenWorkspace) -> None:
    """Show the interface until the user quits. Raises the `TierscopeError` that kept it from opening."""
    app = TierscopeApp(open_workspace)
    try:
        # Unlike App.run, this waits for reads in flight, so no store is closed under them.
        asyncio.run(app.run_async())
    finally:
        if app.workspace:
            app.workspace.close()
    if app.failure:
        raise app.failure
    if app.return_code:
        raise SystemExit(app.return_code)
