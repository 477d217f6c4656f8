"""`helm test`: sends one recording through the shared pool, as the business helm-test, and then erases it."""

import os
from importlib.resources import files

from voxlane import Client

URL, BUSINESS = os.environ["GATEWAY_URL"], "/v1/admin/businesses/helm-test"

with Client(URL, os.environ["VOXLANE_ADMIN_KEY"]) as admin:
    if "helm-test" not in [business["name"] for business in admin.request("GET", "/v1/admin/businesses").json()]:
        admin.request("POST", "/v1/admin/businesses", json={"name": "helm-test", "lanes": 1, "live_lanes": 0})
    try:
        with Client(URL, admin.request("POST", f"{BUSINESS}/keys").json()["key"]) as client:
            job = client.submit(files("voxlane.acoustic") / "calibration.opus")
            transcript = client.result(job)
            client.request("DELETE", f"/v1/jobs/{job}")
    finally:
        for key in admin.request("GET", f"{BUSINESS}/keys").json():
            if key["expires_at"] is None:
                admin.request("DELETE", f"{BUSINESS}/keys/{key['id']}")
print(f"Transcribed {transcript.duration:.0f} s of audio into {len(transcript.segments)} segments.")
raise SystemExit(0 if transcript.segments else "No speech was recognised.")
