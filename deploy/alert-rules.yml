# Example Prometheus rules for the gauges of GET /metrics. docs/monitoring.md lists the gauges.
#
# They page on paritywatch's own alerts. A rule on a verdict or a ratio would look at a new 95%
# interval with every window, and so fire sooner or later for any model near the band's edge.
groups:
  - name: paritywatch
    rules:
      - alert: ModelUnfair
        expr: paritywatch_deployment_open_alerts{kind="unfair"} > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.deployment }} is outside the fairness band for {{ $value }} group(s)"
          description: "See /v1/deployments/{{ $labels.deployment_id }}/report.html"

      - alert: ModelDrifted
        expr: paritywatch_deployment_open_alerts{kind=~"performance_drop|selection_shift"} > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.deployment }} has left its baseline: {{ $labels.kind }}"
          description: "See /v1/deployments/{{ $labels.deployment_id }}/report.html"

      - alert: FairnessDataMissing
        expr: paritywatch_deployment_open_alerts{kind="no_data"} > 0
        labels:
          severity: warning
        annotations:
          summary: "The latest window of {{ $labels.deployment }} lacks rows, outcomes or a group"
          description: "See /v1/alerts?status=open&schedule_id={{ $labels.schedule_id }}"

      - alert: FairnessAuditFailed
        expr: paritywatch_deployment_open_alerts{kind="audit_failed"} > 0
        labels:
          severity: warning
        annotations:
          summary: "A scheduled audit of {{ $labels.deployment }} failed"
          description: "See /v1/audits?schedule_id={{ $labels.schedule_id }}"

      # paritywatch cannot send an alert about its own workers being down.
      - alert: FairnessScheduleOverdue
        expr: paritywatch_deployment_overdue_seconds > 600
        labels:
          severity: warning
        annotations:
          summary: "No worker has fired the schedule of {{ $labels.deployment }}"

      # For daily schedules: two ticks without a report. Paused schedules have no overdue gauge.
      - alert: FairnessAuditStale
        expr: paritywatch_deployment_audit_age_seconds > 2 * 86400 and paritywatch_deployment_overdue_seconds
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.deployment }} was last audited {{ $value | humanizeDuration }} ago"
