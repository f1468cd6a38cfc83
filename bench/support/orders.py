"""A made-up table of any size: a growing business with a few large shops."""

# Amounts and weights are log-normal and correlated, and some weights are NULL.
_COLUMNS = {
    "id": "i",
    "placed": "TIMESTAMP '2020-01-01' + to_seconds((1.5e8 * cbrt({u[1]}))::BIGINT)",
    "amount": "round(exp(3 + 1.2 * {n[2]}), 2)",
    "weight": "if({u[4]} < 0.05, NULL, exp({n[2]} + {n[5]}))",
    "items": "(1 - floor(3 * ln({u[7]})))::INTEGER",
    "shop": "'shop ' || floor(300 ** {u[8]})::INTEGER",
}


def orders(rows: int) -> str:
    uniform = [f"((hash(hash(i) + {salt}::HUGEINT) % 1000000000 + 0.5) / 1e9)" for salt in range(10)]
    normal = [f"(sqrt(-2 * ln({uniform[salt]})) * cos(2 * pi() * {uniform[salt + 1]}))" for salt in range(9)]
    columns = ", ".join(f"{value.format(u=uniform, n=normal)} AS {name}" for name, value in _COLUMNS.items())
    return f"SELECT {columns} FROM range({rows}) t(i)"
