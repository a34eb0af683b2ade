"""A small shop's tools. Run as a script, it is their MCP server."""

from mcp.server.fastmcp import FastMCP

ORDERS = {1001: "shipped", 1002: "cancelled", 1003: "packed"}
STOCK = {"kettle": 14, "teapot": 0, "mug": 230}


def order_status(order_id: int) -> str:
    """The status of an order."""
    return ORDERS.get(order_id, "There is no such order.")


def units_in_stock(product: str) -> str:
    """How many units of a product are in stock."""
    return str(STOCK.get(product.lower().removesuffix("s"), "There is no such product."))


TOOLS = [order_status, units_in_stock]

if __name__ == "__main__":
    server = FastMCP("shop", log_level="WARNING")
    for tool in TOOLS:
        server.add_tool(tool, structured_output=False)
    server.run()
