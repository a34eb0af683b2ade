"""The bundled database's tables."""

from sqlalchemy import Column, Date, ForeignKey, Integer, MetaData, Numeric, String, Table

METADATA = MetaData()


def _id() -> Column[int]:
    return Column("id", Integer, primary_key=True, autoincrement=False)


Table("regions", METADATA, _id(), Column("name", String(40)), Column("tax_pct", Numeric(4, 2)))
Table(
    "dealers",
    METADATA,
    _id(),
    Column("name", String(60)),
    Column("city", String(40)),
    Column("region_id", ForeignKey("regions.id")),
    Column("opened_on", Date),
    Column("staff", Integer),
)
Table(
    "models",
    METADATA,
    _id(),
    Column("name", String(40)),
    Column("body", String(20)),
    Column("fuel", String(20)),
    Column("seats", Integer),
    Column("list_price", Integer),
    Column("launch_year", Integer),
)
Table(
    "orders",
    METADATA,
    _id(),
    Column("dealer_id", ForeignKey("dealers.id"), index=True),
    Column("model_id", ForeignKey("models.id"), index=True),
    Column("order_date", Date),
    Column("delivery_date", Date, comment="NULL unless delivered"),
    Column("status", String(20)),
    Column("channel", String(20)),
    Column("quantity", Integer, comment="cars"),
    Column("discount_pct", Integer),
    Column("amount", Integer, comment="dollars for the whole order"),
)
Table(
    "stock",
    METADATA,
    Column("dealer_id", ForeignKey("dealers.id"), primary_key=True),
    Column("model_id", ForeignKey("models.id"), primary_key=True),
    Column("units", Integer),
)
Table(
    "targets",
    METADATA,
    Column("dealer_id", ForeignKey("dealers.id"), primary_key=True),
    Column("year", Integer, primary_key=True, autoincrement=False),
    Column("units", Integer, comment="cars to sell"),
)
