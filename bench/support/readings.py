"""A made-up table of any size: 500 sensors that each report about once a minute, in the order of time."""

SENSORS = 500


def readings(rows: int) -> str:
    sensor, minute = f"(i % {SENSORS})", f"(i // {SENSORS})"
    noise = [f"((hash(hash(i) + {salt}::HUGEINT) % 1000000) / 1e6)" for salt in range(4)]
    # Each sensor has a climate of its own, and all follow the day.
    warmth = f"(hash({sensor}) % 200 / 10 + 6 * sin({minute} * 2 * pi() / 1440))"
    columns = {
        "taken": f"TIMESTAMP '2026-01-01' + to_milliseconds(i * 120 + (100 * {noise[0]})::BIGINT)",
        "sensor": f"{sensor}::INTEGER",
        "site": f"'site ' || {sensor} // 20",
        "temperature": f"round({warmth} + {noise[1]}, 2)",
        "humidity": f"round(80 - 1.5 * {warmth} + 20 * {noise[2]}, 1)::FLOAT",
        "pulses": f"({minute} * (1 + {sensor} % 7))::BIGINT",
        "status": f"if({noise[3]} < 0.002, 'fault', 'ok')",
    }
    return f"SELECT {', '.join(f'{value} AS {name}' for name, value in columns.items())} FROM range({rows}) t(i)"
