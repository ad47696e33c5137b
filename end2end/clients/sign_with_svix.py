"""Prints the headers with which Svix would deliver the given body, under the given secret."""

import json
import sys
from datetime import UTC, datetime

from svix.webhooks import Webhook

secret, body = sys.argv[1:]
now = datetime.now(UTC)
signature = Webhook(secret).sign("msg_1", now, body)
print(json.dumps({"svix-id": "msg_1", "svix-timestamp": str(int(now.timestamp())), "svix-signature": signature}))
