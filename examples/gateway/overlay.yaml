# Every operation of the Hostinger API as a tool. A write needs confirmation by default, unless it
# is a plain create or edit. The worst are named here, so that no rewording can unguard them.
overlay: 1.0.0
info:
  title: MCP tools for Hostinger
  version: 1.0.0
actions:
  - target: $
    update:
      x-mcp: {name: gateway, exposed: true, request_id: correlation_id}

  # These spend money, or a free allowance.
  - target: $.paths['/api/billing/v1/orders'].post
    update: &confirm {x-mcp: {requires_confirmation: true}}
  - target: $.paths['/api/billing/v1/subscriptions/{subscriptionId}/renew'].post
    update: *confirm
  - target: $.paths['/api/billing/v1/subscriptions/{subscriptionId}/auto-renewal/enable'].patch
    update: *confirm
  - target: $.paths['/api/domains/v1/portfolio'].post
    update: *confirm
  - target: $.paths['/api/domains/v1/portfolio/claim'].post
    update: *confirm
  - target: $.paths['/api/domains/v1/transfers/claim'].post
    update: *confirm
  - target: $.paths['/api/vps/v1/virtual-machines'].post
    update: *confirm

  # These delete or overwrite data, or give it away, without being a DELETE.
  - target: $.paths['/api/agency-hosting/v1/websites/{website_uid}/files/import-archive'].post
    update: *confirm
  - target: $.paths['/api/dns/v1/zones/{domain}'].put
    update: *confirm
  - target: $.paths['/api/dns/v1/zones/{domain}/reset'].post
    update: *confirm
  - target: $.paths['/api/dns/v1/snapshots/{domain}/{snapshotId}/restore'].post
    update: *confirm
  - target: $.paths['/api/domains/v1/move/outgoing/{domain}'].post
    update: *confirm
  - target: $.paths['/api/ecommerce/v1/stores/{store_id}/orders/{order_id}/cancel'].post
    update: *confirm
  - target: $.paths['/api/hosting/v1/accounts/{username}/websites/{domain}/deploy'].post
    update: *confirm
  - target: $.paths['/api/hosting/v1/accounts/{username}/websites/{domain}/wordpress/import'].post
    update: *confirm
  - target: $.paths['/api/hosting/v1/accounts/{username}/wordpress/{software}/plugins/uninstall'].post
    update: *confirm
  - target: $.paths['/api/hosting/v1/accounts/{username}/wordpress/{software}/themes/uninstall'].post
    update: *confirm
  - target: $.paths['/api/vps/v1/virtual-machines/{virtualMachineId}/recreate'].post
    update: *confirm
  - target: $.paths['/api/vps/v1/virtual-machines/{virtualMachineId}/backups/{backupId}/restore'].post
    update: *confirm
  - target: $.paths['/api/vps/v1/virtual-machines/{virtualMachineId}/snapshot'].post
    update: *confirm
  - target: $.paths['/api/vps/v1/virtual-machines/{virtualMachineId}/snapshot/restore'].post
    update: *confirm

  # These are a POST, but only read.
  - target: $.paths['/api/dns/v1/zones/{domain}/validate'].post
    update: &read {x-mcp: {read_only: true}}
  - target: $.paths['/api/domains/v1/availability'].post
    update: *read
  - target: $.paths['/api/domains/v1/availability/alternatives-from-description'].post
    update: *read
  - target: $.paths['/api/domains/v1/availability/alternatives-from-domain'].post
    update: *read
