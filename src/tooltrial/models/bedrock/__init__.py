"""Amazon Bedrock's Converse API, through langchain-aws."""
