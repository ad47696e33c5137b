# Puts one App behind Beeuni's gate. Give it to Traefik 3's file provider.
# The App must be reachable only through this proxy. For uploads that take over a minute, raise the
# entry point's `transport.respondingTimeouts.readTimeout`.

http:
  routers:
    reports.reports-dashboard:
      rule: Host(`127.0.0.1`)
      middlewares: [reports.reports-dashboard.gate]
      service: reports.reports-dashboard

    # A browser signs in through this, and gets a cookie for this App alone.
    reports.reports-dashboard.callback:
      rule: Host(`127.0.0.1`) && Path(`/.beeuni/callback`)
      middlewares: [reports.reports-dashboard.callback]
      service: reports.reports-dashboard.beeuni

    # A CORS preflight never has credentials. The App is asked, and no content goes either way.
    reports.reports-dashboard.preflight:
      rule: Host(`127.0.0.1`) && Method(`OPTIONS`) && HeaderRegexp(`Origin`, `.`) && HeaderRegexp(`Access-Control-Request-Method`, `.`)
      middlewares: [reports.reports-dashboard.nobody, reports.reports-dashboard.no-content]
      service: reports.reports-dashboard

  middlewares:
    reports.reports-dashboard.gate:
      forwardAuth:
        address: http://127.0.0.1:4747/v1/projects/reports/apps/reports-dashboard/forward-auth
        # Each is replaced by Beeuni's, or else removed. Some frameworks read `_` in a name as `-`.
        authResponseHeadersRegex: (?i)^(authorization|cookie|x.beeuni.actor|x.beeuni.app.authorization)$
    reports.reports-dashboard.callback:
      replacePath:
        path: /v1/projects/reports/apps/reports-dashboard/callback
    reports.reports-dashboard.nobody:
      headers:
        customRequestHeaders:
          Authorization: ""
          Cookie: ""
          Upgrade: ""
          X-Beeuni-App-Authorization: ""
          X-Beeuni-Actor: ""
          X_Beeuni_Actor: ""
          X-Beeuni_Actor: ""
          X_Beeuni-Actor: ""
    reports.reports-dashboard.no-content:
      buffering:
        maxRequestBodyBytes: 1
        # Some frameworks answer `OK`.
        maxResponseBodyBytes: 2

  services:
    reports.reports-dashboard:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:3000
    reports.reports-dashboard.beeuni:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:4747
