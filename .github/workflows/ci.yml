# This workflow passes actionlint, but has never run.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  linux:
    name: Debian 12
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: debian:12
      # tools/test-drivers mounts folders into Debian testing, and the sanitizers turn address randomisation off.
      options: --privileged
    steps:
      - name: Install git, so that the checkout is a repository
        run: apt-get update && apt-get install --yes --no-install-recommends ca-certificates git
      - uses: actions/checkout@v5
      - name: Run every check
        run: |
          git config --global --add safe.directory "$PWD"
          .ci/run

  windows:
    name: MSVC, WARP and lavapipe
    runs-on: windows-2025
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - name: Install the Vulkan loader, the Khronos layer and lavapipe
        uses: jakoch/install-vulkan-sdk-action@v1
        with:
          install_runtime: true
          install_lavapipe: true
      # The runner is elevated, so the loader ignores its environment variables and reads only the registry.
      - name: Register them
        run: |
          function Find-File($folder, $name) {
            $found = Get-ChildItem $folder -Recurse -Filter $name | Where-Object FullName -NotMatch '\\(x86|Bin32)\\'
            if (-not $found) { throw "$name is not in $folder" }
            @($found)[0]
          }
          $driver = (Find-File C:\lavapipe lvp_icd.x86_64.json).FullName
          $layer = (Find-File C:\VulkanSDK VkLayer_khronos_validation.json).FullName
          reg add HKLM\SOFTWARE\Khronos\Vulkan\Drivers /v $driver /t REG_DWORD /d 0 /f
          reg add HKLM\SOFTWARE\Khronos\Vulkan\ExplicitLayers /v $layer /t REG_DWORD /d 0 /f
          Add-Content $env:GITHUB_PATH (Find-File C:\VulkanSDK vulkan-1.dll).DirectoryName
      - name: Install Graphics Tools, for D3D12's debug layer
        shell: powershell
        run: |
          if (-not (Test-Path "$env:SystemRoot\System32\d3d12SDKLayers.dll")) {
            Add-WindowsCapability -Online -Name Tools.Graphics.DirectX~~~~0.0.1.0
          }
      - name: Use the runner's vcpkg
        run: Add-Content $env:GITHUB_ENV "VCPKG_ROOT=$env:VCPKG_INSTALLATION_ROOT"
      - name: Configure
        run: cmake --preset windows-msvc
      - name: Build
        id: build
        run: cmake --build --preset windows-msvc --parallel
      # The runner has no GPU, so the only D3D12 adapter is WARP.
      - name: Report what the adapters can share
        run: build/windows-msvc/tools/crossheap-check/RelWithDebInfo/crossheap-check.exe
      - name: Test
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: ctest --preset windows-msvc --parallel 4
