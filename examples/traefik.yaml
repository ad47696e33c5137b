# Puts one App behind Beeuni's gate. Give it to Traefik 3's file provider.
# The App must be reachable only through this proxy. For uploads that take over a minute, raise the
# entry point's `transport.respondingTimeouts.readTimeout`.

http:
  routers:
    reports.reports-dashboard:
      rule: Host(`127.0.0.1`)
      middlewares: [reports.reports-dashboard.gate, reports.reports-dashboard.no-upgrade]
      service: reports.reports-dashboard

    # Only WebSockets: a tunnel for HTTP/2 would carry requests that the gate never sees.
    reports.reports-dashboard.websocket:
      rule: Host(`127.0.0.1`) && HeaderRegexp(`Upgrade`, `(?i)^websocket$`)
      middlewares: [reports.reports-dashboard.gate, reports.reports-dashboard.websocket]
      service: reports.reports-dashboard

    # A browser signs in through this, and gets a cookie for this App alone.
    reports.reports-dashboard.callback:
      rule: Host(`127.0.0.1`) && Path(`/.beeuni/callback`)
      middlewares: [reports.reports-dashboard.callback]
      service: reports.reports-dashboard.beeuni

    # A CORS preflight never has credentials. Traefik can't ask the App safely, so it answers by the list below.
    reports.reports-dashboard.preflight:
      rule: Host(`127.0.0.1`) && Method(`OPTIONS`) && HeaderRegexp(`Origin`, `.`) && HeaderRegexp(`Access-Control-Request-Method`, `.`)
      middlewares: [reports.reports-dashboard.cors]
      service: reports.reports-dashboard.beeuni

  middlewares:
    reports.reports-dashboard.gate:
      forwardAuth:
        address: http://127.0.0.1:4747/v1/projects/reports/apps/reports-dashboard/forward-auth
        # Each is replaced by Beeuni's, or else removed. Some frameworks read `_` in a name as `-`.
        authResponseHeadersRegex: (?i)^(authorization|cookie|x.beeuni.actor|x.beeuni.app.authorization)$
    reports.reports-dashboard.callback:
      replacePath:
        path: /v1/projects/reports/apps/reports-dashboard/callback
    reports.reports-dashboard.no-upgrade:
      headers:
        customRequestHeaders: { Upgrade: "" }
    reports.reports-dashboard.websocket:
      headers:
        customRequestHeaders: { Upgrade: websocket }
    reports.reports-dashboard.cors:
      headers:
        # The other sites whose scripts may call the App.
        accessControlAllowOriginList: ["https://other.example"]
        accessControlAllowMethods: [GET, POST, PUT, PATCH, DELETE]
        accessControlAllowHeaders: [Authorization, Content-Type, X-Beeuni-App-Authorization]

  services:
    reports.reports-dashboard:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:3000
    reports.reports-dashboard.beeuni:
      loadBalancer:
        servers:
          - url: http://127.0.0.1:4747
