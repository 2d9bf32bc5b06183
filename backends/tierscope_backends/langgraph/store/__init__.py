"""The items of LangGraph's Store, as facts."""
