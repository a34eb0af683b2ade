"""OpenAI and compatible endpoints, through langchain-openai."""
