apiVersion: v2
name: voxlane
description: Self-hosted speech-to-text for calls and recordings, with worker pools that scale for the peak
type: application
version: 0.2.0
appVersion: "0.2.0"
kubeVersion: ">=1.30.0-0"
