"""The file that "rq worker --config" reads."""

import settings

if settings.URL:
    REDIS_URL = settings.URL
else:
    SENTINEL = {"INSTANCES": settings.SENTINELS, "MASTER_NAME": "quolist", "SENTINEL_KWARGS": settings.SENTINEL_KWARGS}
