# Paste this at https://api.slack.com/apps, under "Create New App" and "From a manifest". See docs/approval.md.
display_information:
  name: Keelson
  description: Asks before it changes a Kubernetes cluster, and reports how it goes.
features:
  bot_user:
    display_name: Keelson
    always_online: false
oauth_config:
  scopes:
    bot:
      - chat:write
settings:
  # For HTTP, set this to false and give request_url.
  socket_mode_enabled: true
  interactivity:
    is_enabled: true
    # request_url: https://keelson.example.com/slack/events
  org_deploy_enabled: false
  token_rotation_enabled: false
